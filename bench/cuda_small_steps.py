"""The time of a tiny PyTorch operation, for cuda_bench.py; with --profile, profiled too."""

import importlib
import json
import statistics
import sys
import time

torch = importlib.import_module("torch")  # the type checker runs without it
STEPS = 2000


def microseconds() -> float:
    values, times = torch.zeros(1024, device="cuda"), []
    for _ in range(15):
        start = time.perf_counter()
        for _ in range(STEPS):
            values.add_(1)
        torch.cuda.synchronize()
        times.append(1e6 * (time.perf_counter() - start) / STEPS)
    return statistics.median(times)


figures = {"us": microseconds()}
if "--profile" in sys.argv:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
        figures["profiled_us"] = microseconds()
print(json.dumps(figures))
