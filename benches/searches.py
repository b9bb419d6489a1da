"""What each search costs, in plain runs of the same scenario, and how a sweep scales."""

from __future__ import annotations

from measure import ROOT, TIPOVER, best, row, run, table

SCENARIOS = {
    "slow-ai": ("slow-ai", "fault.slow-ai.for=100ms..10s"),
    "storefront": (str(ROOT / "benches/storefront.toml"), "load.browse.rate=100..3000"),
}
SWEEP = (
    *(TIPOVER, "sweep", "slow-ai", "--set", "duration=40s"),
    *("--vary", "service.orders.queue=0..2000", "--vary", "load.detail.rate=20..300"),
)


def costs() -> None:
    table("Scenario", "Plain run", "`hysteresis`", "`explain`", "`tip`")
    for name, (file, vary) in SCENARIOS.items():
        plain = best(5, TIPOVER, "run", file, "--variant", "base").cpu_seconds
        commands = (("hysteresis",), ("explain",), ("tip", "--vary", vary))
        spent = [run(TIPOVER, *command, file).cpu_seconds for command in commands]
        row(name, f"{plain:.2f} s", *(f"{cpu:.1f} s: {cpu / plain:.0f} runs" for cpu in spent))


def scaling() -> None:
    table("Sweep", "Cores", "Time", "Peak memory")
    for steps, jobs in (("5", "2"), ("20", "1"), ("20", "2")):
        cost = run(*SWEEP, "--steps", steps, "--jobs", jobs)
        figures = (f"{cost.wall_seconds:.1f} s", f"{cost.peak_megabytes:.0f} MB")
        row(f"{steps} by {steps}", jobs, *figures)


if __name__ == "__main__":
    costs()
    scaling()
