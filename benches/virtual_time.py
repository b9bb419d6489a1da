"""Virtual time beside SimPy: hops per CPU second of the whole process, and memory."""

from __future__ import annotations

import json
import sys

from measure import ROOT, TIPOVER, best, row, run, table

SLOW_AI = ROOT / "scenarios/catalog/slow-ai.toml"
ONE_RUN = ("--variant", "base", "--jobs", "1", "--json", "-")


def speed() -> None:
    table("Scenario", "Hops: Tipover, SimPy", "Tipover, hops/s", "SimPy, hops/s", "Ratio")
    for path in (SLOW_AI, ROOT / "benches/storefront.toml"):
        ours = best(7, TIPOVER, "run", path, *ONE_RUN)
        theirs = best(3, sys.executable, ROOT / "benches/simpy_model.py", path)
        (result,) = json.loads(ours.output)["runs"]
        hops, peer_hops = (
            result["hops"] + result["baseline_hops"],
            json.loads(theirs.output)["hops"],
        )
        if abs(hops / peer_hops - 1) > 0.05:
            raise RuntimeError(f"the models disagree: {hops} hops against {peer_hops}")
        rate, peer = hops / ours.cpu_seconds, peer_hops / theirs.cpu_seconds
        counts = f"{hops:,}, {peer_hops:,}"
        row(path.stem, counts, f"{rate:,.0f}", f"{peer:,.0f}", f"{rate / peer:.1f}")


def memory() -> None:
    """The same system, `scale` times as fast: as many requests are open at once."""
    table("Requests in 90 s", "Peak memory")
    for scale in (1, 10, 100):
        settings = {
            "load.list.rate": 200 * scale,
            "load.detail.rate": 300 * scale,
            "service.orders.work": f"{2000 // scale}us",
            "service.ai.work.p50": f"{100 // scale}ms",
            "service.ai.work.p99": f"{200 // scale}ms",
            "link.gateway.orders.timeout": f"{1000 // scale}ms",
        }
        sets = [f"--set={path}={value}" for path, value in settings.items()]
        cost = run(TIPOVER, "run", SLOW_AI, *ONE_RUN, *sets)
        row(f"{45_000 * scale:,}", f"{cost.peak_megabytes:.1f} MB")


if __name__ == "__main__":
    speed()
    memory()
