"""Large inputs beside ones a tenth of their size, and the commands that must feel instant."""

from __future__ import annotations

import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from subprocess import DEVNULL, call

from measure import TIPOVER, best, row, table

WORK = 'work = { dist = "exponential", mean = "1ms" }'
BLIP = 'fault.blip = { on = "s0", at = "10s", for = "2s", error = 500, share = "10%" }'


def load(duration: str, rate: float) -> str:
    return f'duration = "{duration}"\nload.users = {{ to = "s0", rate = {rate} }}\n{BLIP}\n'


def services(count: int, callees: Callable[[int], list[int]]) -> str:
    lines = []
    for n in range(count):
        calls = [f"s{to}" for to in callees(n) if to < count]
        lines.append(f"service.s{n} = {{ workers = 64, {WORK}, calls = [{json.dumps(calls)}] }}")
        guarded = '{ timeout = "2s", retry = { attempts = 2, budget = "10%" }, breaker = {} }'
        lines += [f"link.s{n}.{to} = {guarded}" for to in calls]
    return "\n".join(lines)


def tree(count: int) -> str:
    return load("60s", 60) + services(count, lambda n: [3 * n + 1, 3 * n + 2, 3 * n + 3])


def chain(depth: int) -> str:
    return load("60s", 200) + services(depth, lambda n: [n + 1])


def long(minutes: int) -> str:
    return load(f"{minutes}m", 50) + services(2, lambda n: [n + 1])


def variants(count: int) -> str:
    lines = (f"variant.v{n}.service.s0.workers = {n + 4}" for n in range(count))
    return load("30s", 60) + services(2, lambda n: [n + 1]) + "\n" + "\n".join(lines)


def waiting(count: int) -> str:
    return f"""duration = "60s"
        load.users = {{ to = "s0", rate = {count // 20}, timeout = "60s" }}
        service.s0 = {{ workers = {count // 5000}, {WORK} }}
        fault.stall = {{ on = "s0", at = "10s", for = "20s", stall = true }}"""


CASES: list[tuple[str, Callable[[int], str], int]] = [
    ("{:,} services", tree, 200),
    ("A chain {:,} deep", chain, 50),
    ("{:,} minutes", long, 1440),
    ("{:,} variants", variants, 1000),
    ("{:,} requests waiting", waiting, 100_000),
]


def costs(folder: Path, text: str) -> tuple[list[float], float]:
    """The CPU seconds of `check`, `run` and `report`, and the memory of the run."""
    file, result = folder / "case.toml", folder / "result.json"
    file.write_text(text)
    check = best(3, TIPOVER, "check", file)
    run = best(2, TIPOVER, "run", file, "--jobs", "1", "--json", result)
    pages = [part for form in ("html", "junit", "markdown") for part in (f"--{form}", "/dev/null")]
    report = best(3, TIPOVER, "report", result, *pages)
    return [each.cpu_seconds for each in (check, run, report)], run.peak_megabytes


def wall_milliseconds(*words: str) -> float:
    times = []
    for _ in range(20):
        start = time.perf_counter()
        call([TIPOVER, *words], stdout=DEVNULL)
        times.append(time.perf_counter() - start)
    return sorted(times)[10] * 1e3


if __name__ == "__main__":
    table("Input", "`check`", "`run`", "`report`", "Memory of the run")
    with tempfile.TemporaryDirectory() as name:
        for label, make, size in CASES:
            (small, _), (large, memory) = (costs(Path(name), make(n)) for n in (size // 10, size))
            cells = (
                f"{big:.3f} s, {big / less:.1f}x" for less, big in zip(small, large, strict=True)
            )
            row(label.format(size), *cells, f"{memory:.0f} MB")
    table("Command", "Median time")
    for command in ("check slow-ai", "check layer-by-layer", "list", "schema"):
        row(f"`{command}`", f"{wall_milliseconds(*command.split()):.1f} ms")
