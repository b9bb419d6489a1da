"""A shop whose basket is in Redis. FastAPI runs these handlers on 40 threads."""

import os

from fastapi import FastAPI
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

app = FastAPI()
store = Redis(
    host=os.environ["REDIS_HOST"],
    port=int(os.environ["REDIS_PORT"]),
    socket_timeout=float(os.environ["REDIS_TIMEOUT"]) if "REDIS_TIMEOUT" in os.environ else None,
    retry=Retry(NoBackoff(), 0),
)


@app.get("/basket")
def basket() -> dict[str, object]:
    try:
        return {"from": "redis", "views": store.incr("views")}
    except RedisError:
        return {"from": "nowhere"}


@app.get("/about")
def about() -> str:
    return "This page needs no Redis."
