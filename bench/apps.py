"""Times real OpenCL programs with and without gpuguard, on a machine that is otherwise idle.

`long-gemm` is one CLBlast product of several seconds, split at first sight: its sliceable copy is
cached, but no cost is known. The other cases are whole processes, with default settings and every
cache warm. The status is 1 if a target is missed.
"""

import argparse
import json
import resource
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from measuring import BUILD, environment

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from tests.apps.programs import Program, gemm, programs, results_in

LIBRARY = BUILD / "libgpuguard.so"
TARGET = 1.05
FEWEST_PAIRS = 5
LONG_GEMM = "long-gemm"


@dataclass
class Timing:
    seconds: float
    processor_seconds: float


@dataclass
class Case:
    program: Program
    folder: Path
    env: dict[str, str]
    results: list[str] = field(default_factory=list)

    def run(self, home: str, env: dict[str, str]) -> tuple[Timing, str]:
        """Bare runs have their own home: gpuguard cannot split binaries that they cached."""
        env = self.env | self.program.settle_in(self.folder / home) | env
        start, used = time.perf_counter(), children_seconds()
        done = subprocess.run(
            self.program.command,
            env=env,
            cwd=self.folder / home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        timing = Timing(time.perf_counter() - start, children_seconds() - used)
        self.results = self.results or results_in(done.stdout)
        if done.returncode or results_in(done.stdout) != self.results:
            sys.exit(f"{self.folder.name} failed, or its results changed\n{done.stderr}")
        return timing, done.stderr

    def preloaded(self) -> dict[str, str]:
        return {"LD_PRELOAD": str(LIBRARY), "GPUGUARD_CACHE": str(self.folder / "cache")}

    def bare(self) -> Timing:
        return self.run("bare", {})[0]

    def guarded(self) -> Timing:
        return self.run("guarded", self.preloaded())[0]

    def remark(self) -> str:
        return ""


@dataclass
class LongGemm(Case):
    slices: list[int] = field(default_factory=list)
    longest_ms: list[float] = field(default_factory=list)

    def time_product(self, home: str, env: dict[str, str]) -> Timing:
        timing, errors = self.run(home, env)
        return Timing(float(errors.split("seconds: ")[1].split()[0]), timing.processor_seconds)

    def bare(self) -> Timing:
        return self.time_product("bare", {})

    def guarded(self) -> Timing:
        for learned in (self.folder / "cache").rglob("cost.*"):
            learned.unlink()
        log = self.folder / "log.jsonl"
        log.unlink(missing_ok=True)
        timing = self.time_product("guarded", self.preloaded() | {"GPUGUARD_LOG": str(log)})
        launches = [r for r in map(json.loads, log.read_text().splitlines()) if "slices" in r]
        product = max(launches, key=lambda launch: launch["device_ns"])
        if product.get("split_by") != "first_sight":
            sys.exit(f"the product was not split at first sight: {product}")
        self.slices.append(product["slices"])
        self.longest_ms.append(product["longest_slice_ns"] / 1e6)
        return timing

    def remark(self) -> str:
        slices, longest = statistics.median(self.slices), statistics.median(self.longest_ms)
        return f"{slices:.0f} slices, the longest {longest:.0f} ms"


def children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def driver_environment(driver: str, folder: Path) -> dict[str, str]:
    listed = sorted(Path("/etc/OpenCL/vendors").glob(f"*{driver}*.icd"))
    if not listed:
        sys.exit(f"/etc/OpenCL/vendors names no {driver} driver")
    (folder / "vendors").mkdir(parents=True, exist_ok=True)
    shutil.copy(listed[0], folder / "vendors/only.icd")
    return {k: v for k, v in environment(None).items() if k != "OCL_ICD_FILENAMES"} | {
        "OCL_ICD_VENDORS": f"{folder}/vendors/",
        "RUSTICL_ENABLE": "llvmpipe",
        "POCL_CACHE_DIR": str(BUILD / "pocl-cache"),
    }


def warm(case: Case) -> None:
    """Twice, since a program's second run takes other paths, through the binaries it cached."""
    case.bare()
    for _ in range(2):
        case.guarded()
    (case.folder / "warmed").touch()


def is_warm(case: Case) -> bool:
    """A new library may build other sliceable copies."""
    stamp = case.folder / "warmed"
    return stamp.exists() and stamp.stat().st_mtime > LIBRARY.stat().st_mtime


def take_turns(runs: list[Callable[[], Timing]], seconds: float) -> list[list[Timing]]:
    """Each goes first in every other round, so that drift falls on both alike."""
    timings: list[list[Timing]] = [[] for _ in runs]
    turns = list(zip(runs, timings, strict=True))
    deadline = time.monotonic() + seconds
    while len(timings[0]) < FEWEST_PAIRS or time.monotonic() < deadline:
        for run, taken in turns:
            taken.append(run())
        turns.reverse()
    return timings


def measure(name: str, case: Case, seconds: float) -> bool:
    bare, guarded = take_turns([case.bare, case.guarded], seconds)
    pairs = list(zip(bare, guarded, strict=True))
    low, ratio, high = statistics.quantiles(
        [g.seconds / b.seconds for b, g in pairs], method="inclusive"
    )
    processor = statistics.median(g.processor_seconds / b.processor_seconds for b, g in pairs)
    medians = [statistics.median(t.seconds for t in timings) for timings in (bare, guarded)]
    verdict = f"{'<=' if ratio <= TARGET else 'MISSES'} {TARGET}"
    print(
        f"{name:16} {len(pairs):5} {medians[0]:8.3f} {medians[1]:9.3f} {ratio:6.3f}"
        f" {low:5.3f}-{high:5.3f} {processor:9.3f}  {verdict}  {case.remark()}".rstrip(),
        flush=True,
    )
    return ratio <= TARGET


def parse_options() -> argparse.Namespace:
    names = [LONG_GEMM, *programs(BUILD)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(names)}")
    parser.add_argument("--driver", default="pocl", help="part of the name of an .icd file")
    parser.add_argument("--seconds", type=float, default=12, help="to spend on each case")
    parser.add_argument("--side", type=int, default=3072, help="of the matrices of long-gemm")
    parser.add_argument("--warm-only", action="store_true", help="fill the caches and stop")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(names):
        parser.error(f"no such case: {', '.join(sorted(unknown))}")
    options.cases = options.cases or names
    return options


def main() -> int:
    options = parse_options()
    folder = BUILD / "bench-apps" / options.driver
    env = driver_environment(options.driver, folder)
    known = programs(BUILD) | {LONG_GEMM: gemm(BUILD, options.side)}
    if not options.warm_only:
        print("case             pairs   bare s guarded s  ratio   quartiles processor")
    missed = False
    for name in options.cases:
        if absence := known[name].absence():
            print(f"{name:16} skipped: {absence}")
            continue
        kind = LongGemm if name == LONG_GEMM else Case
        case = kind(known[name], folder / name, env)
        if options.warm_only or not is_warm(case):
            warm(case)
        if not options.warm_only:
            missed |= not measure(name, case, options.seconds)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
