"""The driver API client of cuda/, and the fake driver that it runs on without a GPU.

It is not in cuda/, which as a module would meet NVIDIA's package of that name.
"""

import pytest
from harness import BUILD

PROGRAMS = BUILD / "tests/cuda"
CLIENT = [PROGRAMS / "client", PROGRAMS]


def require_client():
    if not CLIENT[0].exists():
        pytest.skip("the CUDA tests were not built: they need nvcc and cuda.h 12.5 or later")


def use_fake_driver(run):
    require_client()
    run.env["LD_LIBRARY_PATH"] = str(PROGRAMS / "fake")
