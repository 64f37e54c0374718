"""Measures `gpuguard report` on made-up logs, and exits with 1 if it misses a target.

    python3 bench/report_bench.py [LAUNCHES ...]

The log is piped in, so ten million launches need no disk. Time is the command's own CPU time.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measuring import BUILD

SECONDS_PER_MILLION, MOST_MIB, MOST_PAGE_MIB = 5, 100, 5
BLOCK, KERNELS, PROCESSES = 10_000, 500, 8
LINE = (
    '{{"v":1,"type":"launch","time_ns":@{end:09},"pid":{pid},"run":"{pid:012}",'
    '"kernel":"_ZN2at6native18elementwise_kernelILi{kernel}ELi4EEEviPKfPf","launch":{number},'
    '"api":"cuda","device":0,"queue":1,"global":[1048576,1,1],"local":[256,1,1],'
    '"submitted_ns":@{start:09},"start_ns":@{start:09},"device_ns":{ns},"slices":1,'
    '"longest_slice_ns":{ns},"whole_because":"short"}}\n'
)


def blocks(launches: int) -> Iterator[bytes]:
    """One second's launches, repeated with the clock moved on."""
    chance = random.Random(1)
    lines = []
    for number in range(BLOCK):
        start, ns = number * 90_000, int(10 ** chance.uniform(3, 5.8))
        pid, kernel = 1000 + number % PROCESSES, chance.randrange(KERNELS)
        lines.append(
            LINE.format(start=start, end=start + ns, ns=ns, pid=pid, kernel=kernel, number=number)
        )
    block = "".join(lines).encode()
    for second in range(launches // BLOCK):
        yield block.replace(b"@", b"%d" % (1_700_000_000 + second))


def measure(command: list[str], launches: int) -> tuple[float, float]:
    """CPU seconds, and MiB at the peak."""
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdin and process.stdout
    process.stdin.writelines(blocks(launches))
    process.stdin.flush()
    # The kernel's own figure at exit includes Python's memory from before the exec.
    peak = Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
    process.stdin.close()
    out = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status or not out.startswith(b"%d launches" % launches):
        sys.exit(f"{command} failed or miscounted: {out[:200]!r}")
    return usage.ru_utime + usage.ru_stime, int(peak) / 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("launches", nargs="*", type=int, default=[10**6, 10**7])
    arguments = parser.parse_args()
    if any(launches <= 0 or launches % BLOCK for launches in arguments.launches):
        parser.error(f"LAUNCHES must be a multiple of {BLOCK}")
    missed = False
    print("| Launches | Output | CPU s | Peak MiB | Page MiB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "page.html")
        outputs = {"text": [], "--html": ["--html", str(page)], "--trace": ["--trace", os.devnull]}
        for launches in arguments.launches:
            for name, flags in outputs.items():
                seconds, mib = measure([str(BUILD / "gpuguard"), "report", *flags], launches)
                size = page.stat().st_size / 2**20 if name == "--html" else 0
                shown = f"{size:.1f}" if size else ""
                print(f"| {launches:,} | {name} | {seconds:.2f} | {mib:.1f} | {shown} |")
                missed |= seconds > SECONDS_PER_MILLION * launches / 10**6
                missed |= mib > MOST_MIB or size > MOST_PAGE_MIB
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
