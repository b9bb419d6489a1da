"""A plain SimPy model of a scenario file, as the peer of Tipover's virtual time.

It covers what the benchmarked scenarios use, and keeps only the latency of each request.
It prints its hops and success rate as JSON.
"""

from __future__ import annotations

import json
import math
import random
import sys
import tomllib
from collections import deque
from collections.abc import Generator
from typing import Any

import simpy

Table = dict[str, Any]
Process = Generator[simpy.Event, Any, bool]


def seconds(text: str) -> float:
    return float(text[:-2]) / 1000 if text.endswith("ms") else float(text[:-1])


class Law:
    def __init__(self, law: str | Table) -> None:
        self.kind = "fixed" if isinstance(law, str) else law["dist"]
        if isinstance(law, str):
            self.scale = seconds(law)
        elif self.kind == "exponential":
            self.scale = seconds(law["mean"])
        else:
            self.scale = seconds(law["p50"])
            self.sigma = math.log(seconds(law["p99"]) / self.scale) / 2.3263

    def draw(self) -> float:
        if self.kind == "fixed":
            return self.scale
        if self.kind == "exponential":
            return self.scale * random.expovariate(1)
        return self.scale * random.lognormvariate(0, self.sigma)


class TokenBucket:
    def __init__(self, settings: Table) -> None:
        self.rate: float = settings["rate"]
        self.burst: float = settings["burst"]
        self.tokens, self.filled_at = self.burst, 0.0

    def take(self, now: float) -> bool:
        self.tokens = min(self.burst, self.tokens + (now - self.filled_at) * self.rate)
        self.filled_at = now
        if self.tokens < 1:
            return False
        self.tokens -= 1
        return True


class Breaker:
    """The default settings: half of 20 calls in 10 s opens it for 5 s; three probes close it."""

    def __init__(self) -> None:
        self.window: deque[tuple[float, bool]] = deque()
        self.bad = self.good_probes = self.generation = 0
        self.open_until: float | None = None
        self.probing = False

    def admit(self, now: float) -> bool:
        if self.open_until is None:
            return True
        if now < self.open_until or self.probing:
            return False
        self.probing = True
        return True

    def settle(self, now: float, ok: bool, generation: int) -> None:
        if generation != self.generation:
            return
        if self.open_until is not None:
            self.probing = False
            self.good_probes += ok
            if not ok or self.good_probes == 3:
                self.switch(None if ok else now + 5)
            return
        self.window.append((now, ok))
        self.bad += not ok
        while self.window[0][0] < now - 10:
            self.bad -= not self.window.popleft()[1]
        if len(self.window) >= 20 and self.bad >= len(self.window) / 2:
            self.switch(now + 5)

    def switch(self, open_until: float | None) -> None:
        self.open_until = open_until
        self.generation += 1
        self.window.clear()
        self.bad = self.good_probes = 0


class Link:
    def __init__(self, env: simpy.Environment, callee: Service, settings: Table) -> None:
        self.env, self.callee = env, callee
        retry = settings.get("retry", {})
        self.attempts: int = retry.get("attempts", 1)
        self.backoff = seconds(retry.get("backoff", "0s"))
        self.budget = float(retry["budget"][:-1]) / 100 if "budget" in retry else None
        self.tokens = 10.0
        self.timeout = seconds(settings["timeout"]) if "timeout" in settings else None
        self.limit = TokenBucket(settings["rate_limit"]) if "rate_limit" in settings else None
        self.free: float = settings.get("bulkhead", math.inf)
        self.breaker = Breaker() if "breaker" in settings else None
        self.fallback: bool = settings.get("fallback", False)

    def call(self, route: str, deadline: float) -> Process:
        if self.budget is not None:
            self.tokens = min(10, self.tokens + self.budget)
        for attempt in range(1, self.attempts + 1):
            if not self.admit():
                break
            if (yield from self.attempt(route, deadline)):
                return True
            if attempt == self.attempts or self.tokens < 1:
                break
            self.tokens -= self.budget is not None
            if self.backoff:
                yield self.env.timeout(random.uniform(0, self.backoff * 2 ** (attempt - 1)))
        return self.fallback

    def admit(self) -> bool:
        if self.limit and not self.limit.take(self.env.now):
            return False
        return self.free > 0 and (not self.breaker or self.breaker.admit(self.env.now))

    def attempt(self, route: str, deadline: float) -> Process:
        self.free -= 1
        generation = self.breaker.generation if self.breaker else 0
        if self.timeout is None:
            ok = yield self.env.process(self.callee.serve(route, deadline))
        else:
            deadline = min(deadline, self.env.now + self.timeout)
            reply = self.env.process(self.callee.serve(route, deadline))
            yield reply | self.env.timeout(self.timeout)
            ok = reply.triggered and reply.value
        self.free += 1
        if self.breaker:
            self.breaker.settle(self.env.now, ok, generation)
        return bool(ok)


class Service:
    def __init__(self, env: simpy.Environment, settings: Table) -> None:
        self.env, self.settings = env, settings
        self.workers = simpy.Resource(env, settings["workers"]) if "workers" in settings else None
        self.limit = TokenBucket(settings["rate_limit"]) if "rate_limit" in settings else None
        self.max_wait = seconds(settings["max_wait"]) if "max_wait" in settings else None
        self.work = Law(settings["work"]) if "work" in settings else None
        self.links: dict[str, Link] = {}
        self.slowdown = 1.0
        self.hops = 0

    def serve(self, route: str, deadline: float) -> Process:
        self.hops += 1
        if self.limit and not self.limit.take(self.env.now):
            return False
        if self.workers is None:
            return (yield from self.handle(route, deadline))
        if len(self.workers.queue) >= self.settings["queue"]:
            return False
        with self.workers.request() as turn:
            yield turn if self.max_wait is None else turn | self.env.timeout(self.max_wait)
            expired = self.settings.get("drop_expired") and self.env.now >= deadline
            if expired or not turn.triggered:
                return False
            return (yield from self.handle(route, deadline))

    def handle(self, route: str, deadline: float) -> Process:
        if self.work:
            yield self.env.timeout(self.work.draw() * self.slowdown)
        for step in self.settings.get("route", {}).get(route, self.settings).get("calls", []):
            if isinstance(step, str):
                ok = yield from self.links[step].call(route, deadline)
            else:
                calls = [self.env.process(self.links[name].call(route, deadline)) for name in step]
                ok = all((yield self.env.all_of(calls)).values())
            if not ok:
                return False
        return True


def simulate(scenario: Table, faults: Table) -> tuple[int, float]:
    """Returns the hops and the success rate."""
    env = simpy.Environment()
    duration = seconds(scenario["duration"])
    services = {name: Service(env, table) for name, table in scenario["service"].items()}
    for caller, service in services.items():
        links = scenario.get("link", {}).get(caller, {})
        service.links = {name: Link(env, to, links.get(name, {})) for name, to in services.items()}
    results: list[tuple[float, bool]] = []

    def request(link: Link, route: str) -> Generator[simpy.Event, Any, None]:
        start = env.now
        ok = yield from link.call(route, math.inf)
        results.append((env.now - start, ok))

    def load(table: Table) -> Generator[simpy.Event, Any, None]:
        link = Link(env, services[table["to"]], {"timeout": "30s"} | table)
        while True:
            yield env.timeout(random.expovariate(table["rate"]))
            if env.now >= duration:
                return
            env.process(request(link, table["route"]))

    def fault(table: Table) -> Generator[simpy.Event, Any, None]:
        yield env.timeout(seconds(table["at"]))
        services[table["on"]].slowdown = table["slowdown"]
        yield env.timeout(seconds(table["for"]))
        services[table["on"]].slowdown = 1

    for table in scenario["load"].values():
        env.process(load(table))
    for table in faults.values():
        env.process(fault(table))
    env.run(until=duration + 30)
    return sum(each.hops for each in services.values()), sum(ok for _, ok in results) / len(results)


def main() -> None:
    with open(sys.argv[1], "rb") as file:
        scenario = tomllib.load(file)
    random.seed(1)
    hops, success_rate = simulate(scenario, scenario["fault"])
    baseline_hops, _ = simulate(scenario, {})
    print(json.dumps({"hops": hops + baseline_hops, "success_rate": success_rate}))


if __name__ == "__main__":
    main()
