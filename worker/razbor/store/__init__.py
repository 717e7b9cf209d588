"""Postgres: the tables and every query. Callers own the transactions."""
