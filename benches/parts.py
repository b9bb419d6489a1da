"""Each kind of part by itself, beside slow-ai; and the cost of a hop as parts grow."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

from measure import TIPOVER, best, row, table

BASE = """
duration = "100s"
load.users = { to = "api", rate = 4000, keys = { count = 1000, zipf = 1 } }
service.api = { workers = 64, work = "1ms", calls = ["db"] }
service.db = { workers = 64, work = { dist = "exponential", mean = "2ms" } }
expect.sent = "users.rate > 0"
"""
PARTS = {
    "Queue": ["service.api.calls=[jobs]", "queue.jobs.consumer=db"],
    "Cache": ["link.api.db.cache={ size = 100, ttl = 1s, coalesce = true }"],
    "Leaky bucket": ["service.db.leaky_bucket.rate=4400"],
    "Adaptive limit": ["service.db.adaptive_limit={ min = 4, max = 64, target = 8ms }"],
}
GROWING = {
    "keys, a tenth of them cached": (
        (10, 1_000_000),
        ["load.users.keys.count={n}", "link.api.db.cache.size={tenth}"],
    ),
    "replicas, least loaded": (
        (2, 1000),
        ["service.db.replicas={n}", "link.api.db.balance=least-loaded"],
    ),
    "callers, each with a limit": (
        (1, 10_000),
        ["load.users.callers={n}", "service.api.rate_limit={{ rate = 5000, per_caller = true }}"],
    ),
}


def hops_per_second(file: str | Path, sets: list[str]) -> float:
    flags = ["--variant=base", "--jobs=1", "--json=-", *(f"--set={each}" for each in sets)]
    cost = best(3, TIPOVER, "run", file, *flags)
    (result,) = json.loads(cost.output)["runs"]
    return float(result["hops"] + result["baseline_hops"]) / cost.cpu_seconds


def main(file: Path) -> None:
    file.write_text(BASE)
    cases = dict(PARTS)
    for what, (sizes, sets) in GROWING.items():
        for n in sizes:
            cases[f"{n:,} {what}"] = [each.format(n=n, tenth=n // 10) for each in sets]
    table("Part", "Hops per CPU second, as a share of `slow-ai`'s")
    for name, sets in cases.items():
        row(name, f"{hops_per_second(file, sets) / hops_per_second('slow-ai', []):.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "parts.toml")
