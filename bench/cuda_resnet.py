"""Trains ResNet-50 on random data for bench/cuda_bench.py, and prints its costs as JSON."""

import importlib
import json
import resource
import statistics
import time

BATCH, FIRST_STEPS, WARM_STEPS = 128, 5, 30
MIB = 1 << 20


def main() -> None:
    # Imported by name, so that the types can be checked where PyTorch is not installed.
    torch = importlib.import_module("torch")
    model = importlib.import_module("torchvision.models").resnet50().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
    images, labels = torch.randn(BATCH, 3, 224, 224).cuda(), torch.arange(BATCH).cuda()

    def step() -> float:
        start = time.perf_counter()
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    first = [step() for _ in range(FIRST_STEPS)]
    warm = [step() for _ in range(WARM_STEPS)]
    free, total = torch.cuda.mem_get_info()
    costs = {
        "first_steps_s": sum(first),
        "warm_step_ms": 1e3 * statistics.mean(warm),
        "host_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "device_mib": (total - free) / MIB,
    }
    print(json.dumps(costs))


if __name__ == "__main__":
    main()
