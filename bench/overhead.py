"""What gpuguard costs a program that needs none of its help: `make bench`.

python3 bench/overhead.py [launch] [threads] [bystander] [memory] [growth]

Bare, gpuguard and any peer on the PATH take turns, pinned to the same processors. A ratio is the
median over the rounds, with its quartiles. It uses the first OpenCL platform.
"""

import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from measuring import BUILD, environment, measure, missed, report, spread

ROUNDS = int(os.environ.get("ROUNDS", "61"))
LAUNCHES = 50000
PROGRAM = BUILD / "bench/overhead"
SILENCE = [(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]


@dataclass
class Way:
    name: str
    settings: dict[str, object] | None = None
    prefix: list[str] = field(default_factory=list)


def ways(scratch: str, logged: bool) -> list[Way]:
    found = [Way("bare"), Way("defaults", {"log": "", "cache": scratch})]
    if logged:
        found.append(Way("logged", {"log": f"{scratch}/%p.jsonl", "cache": scratch}))
    if peer := shutil.which("cliloader"):
        start = [peer, "--quiet", "--dump-dir", scratch]
        found.append(Way("cliloader's timing", prefix=[*start, "--device-timing"]))
        if logged:
            found.append(Way("cliloader's trace", prefix=[*start, "--chrome-device-timeline"]))
    return found


def in_turn(figure: Callable[[Way], float], rounds: int, logged: bool) -> dict[str, list[float]]:
    """A first round warms the caches. The order alternates, so that drift falls on all alike."""
    with tempfile.TemporaryDirectory() as scratch:
        every = ways(scratch, logged)
        found: dict[str, list[float]] = {way.name: [] for way in every}
        for turn in range(rounds + 1):
            for way in every if turn % 2 else every[::-1]:
                found[way.name].append(figure(way))
    return {name: figures[1:] for name, figures in found.items()}


def pin(processors: int) -> None:
    os.sched_setaffinity(0, range(os.cpu_count() or 1))
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:processors])


def short_launches(threads: int) -> None:
    def microseconds(way: Way) -> float:
        command = [*way.prefix, PROGRAM, "launches", LAUNCHES, threads]
        return measure(command, way.settings).ms * 1000 / LAUNCHES

    pin(2 * threads)
    times = in_turn(microseconds, ROUNDS, logged=True)
    bare = times.pop("bare")
    report(f"{threads} thread(s), bare", f"{spread(bare)} us a launch")
    ratios = {name: [a / b for a, b in zip(us, bare, strict=True)] for name, us in times.items()}
    added = {name: statistics.median(each) - 1 for name, each in ratios.items()}
    most = {"defaults": 0.05, "logged": min(0.6, added.get("cliloader's trace", 9) / 3)}
    for name, each in ratios.items():
        met = added[name] <= most[name] if name in most else None
        report(f"  {name}", f"{spread(each)} of bare", met)
    paired = [measure([PROGRAM, "paired", 2000, threads], {"log": ""}) for _ in range(3)]
    figures = [float(result.fields["ratio"]) for result in paired]
    met = statistics.median(figures) <= 1.05
    report("  defaults, in one process", f"{spread(figures)} of bare", met)


def launch() -> None:
    short_launches(1)


def threads() -> None:
    short_launches(8)


def compare(case: str, figures: dict[str, list[float]], unit: str, most: float) -> None:
    bare = figures.pop("bare")
    report(f"{case}, bare", f"{spread(bare)} {unit}")
    for name, each in figures.items():
        added = [a - b for a, b in zip(each, bare, strict=True)]
        met = statistics.median(added) < most if name == "defaults" else None
        report(f"  {name}", f"{spread(added)} {unit} more", met)


def bystander() -> None:
    def milliseconds(way: Way) -> float:
        command, env = [*way.prefix, "/bin/true"], environment(way.settings)
        start = time.perf_counter()
        os.waitpid(os.posix_spawn(command[0], command, env, file_actions=SILENCE), 0)
        return 1000 * (time.perf_counter() - start)

    pin(1)
    compare("/bin/true", in_turn(milliseconds, 3 * ROUNDS, logged=False), "ms", 0.5)


def memory() -> None:
    def mebibytes(way: Way) -> float:
        result = measure([*way.prefix, PROGRAM, "launches", LAUNCHES], way.settings)
        return int(result.fields["late_kib"]) / 1024

    pin(2)
    compare("resident memory", in_turn(mebibytes, 5, logged=False), "MiB", 2)


def growth() -> None:
    """From a tenth of the way to the end. Drivers may grow too, so kernels also run bare."""

    def kibibytes(kind: str, count: int, settings: dict[str, object] | None) -> int:
        fields = measure([PROGRAM, kind, count], settings).fields
        return int(fields["late_kib"]) - int(fields["early_kib"])

    pin(2)
    grown = kibibytes("launches", 10**7, {"log": ""})
    report("ten million launches", f"{grown} KiB more", grown < 256)
    grown, bare = kibibytes("kernels", 10**5, {"log": ""}), kibibytes("kernels", 10**5, None)
    report("100,000 kernels", f"{grown} KiB more; bare, {bare}", grown - bare < 256)


def main() -> None:
    cases = {case.__name__: case for case in (launch, threads, bystander, memory, growth)}
    if not set(sys.argv[1:]) <= set(cases):
        sys.exit(__doc__)
    for name in sys.argv[1:] or cases:
        cases[name]()
    sys.exit(bool(missed))


if __name__ == "__main__":
    main()
