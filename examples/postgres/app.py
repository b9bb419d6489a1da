"""A shop whose stock is in PostgreSQL, behind a pool of four. FastAPI has 40 threads."""

import os

from fastapi import FastAPI
from psycopg_pool import ConnectionPool, PoolTimeout

app = FastAPI()
pool = ConnectionPool(
    os.environ["DATABASE"],
    min_size=4,
    timeout=float(os.environ.get("POOL_TIMEOUT", 30)),
    open=True,
)


@app.get("/stock")
def stock() -> dict[str, object]:
    try:
        with pool.connection() as connection:
            return {"from": "postgres", "stock": connection.execute("table stock").fetchall()}
    except PoolTimeout:
        return {"from": "nowhere"}


@app.get("/about")
def about() -> str:
    return "This page needs no database."


@app.get("/ready")
def ready() -> None:
    pool.wait()
