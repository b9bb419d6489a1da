"""What the benchmarks share: where things are, and what a process costs."""

from __future__ import annotations

import os
import resource
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIPOVER = os.environ.get("TIPOVER", str(ROOT / "target/release/tipover"))


@dataclass
class Cost:
    output: str
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float


def run(*command: str | Path, tolerate: int = 1) -> Cost:
    """Runs a command to its end. Exit 1 is fine: it says only that an expectation failed."""
    # GNU time, because a child of Python starts out with Python's peak memory.
    with tempfile.NamedTemporaryFile("r") as usage:
        before = children_cpu()
        start = time.perf_counter()
        done = subprocess.run(
            ["/usr/bin/time", "-q", "-f", "%M", "-o", usage.name, *command],
            stdout=subprocess.PIPE,
            text=True,
            check=False,
        )
        wall = time.perf_counter() - start
        if done.returncode not in (0, 1, tolerate):
            raise RuntimeError(f"{command} exited with {done.returncode}")
        return Cost(done.stdout, children_cpu() - before, wall, int(usage.read()) / 1024)


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def best(times: int, *command: str | Path) -> Cost:
    return min((run(*command) for _ in range(times)), key=lambda cost: cost.cpu_seconds)


def table(*header: str) -> None:
    print()
    row(*header)
    row(*["---"] * len(header))


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
