FROM python:3.12-slim

COPY pyproject.toml README.md LICENSE /src/
COPY worker /src/worker
# The default build of torch brings gigabytes of CUDA libraries that razbor does not use.
RUN pip install --no-cache-dir uv \
    && uv pip install --system --no-cache --compile-bytecode --torch-backend cpu /src \
    && pip uninstall --yes uv \
    && rm -r /src \
    && useradd --uid 10001 --create-home razbor \
    && install -d -o razbor -m 700 /models

USER razbor
WORKDIR /home/razbor
ENV HF_HOME=/models
ENTRYPOINT ["razbor"]
CMD ["worker"]
