# Needs POSTGRES_PASSWORD and REDIS_PASSWORD, for instance in a .env file: see docs/operations.md.
x-razbor: &razbor
  build: .
  init: true
  environment:
    RAZBOR_DATABASE_URL: postgresql://razbor@postgres/razbor
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    RAZBOR_BROKER_URL: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD to letters and digits}@redis
    RAZBOR_MODEL: ${RAZBOR_MODEL:-}
    RAZBOR_EMBEDDER: ${RAZBOR_EMBEDDER:-}
    RAZBOR_PROCESSES: ${RAZBOR_PROCESSES:-}
  volumes:
    - models:/models
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy
  restart: unless-stopped
  # Time for the batches in hand to be recorded.
  stop_grace_period: 30s

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: razbor
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    # A query's error can quote a citizen's text.
    command: [postgres, -c, log_min_messages=log, -c, log_min_error_statement=panic, -c, max_connections=300]
    shm_size: 256mb
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server of the first start's set-up listens on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, razbor]
      interval: 5s
      retries: 12
    restart: unless-stopped

  redis:
    image: redis:7
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set REDIS_PASSWORD to letters and digits}
    # Postgres is the ledger, so Redis keeps nothing on disk.
    command: [redis-server, --requirepass, "${REDIS_PASSWORD}", --save, "", --maxmemory-policy, noeviction]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      retries: 12
    restart: unless-stopped

  migrate:
    <<: *razbor
    command: [migrate]
    depends_on:
      postgres:
        condition: service_healthy
    restart: "no"

  worker:
    <<: *razbor
    command: [worker]
    healthcheck:
      test: [CMD, razbor, worker, --check]
      interval: 30s
      start_period: 30s

  web:
    <<: *razbor
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    ports:
      - ${RAZBOR_PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/ready')"]
      interval: 30s
      start_period: 30s

volumes:
  postgres:
  models:
