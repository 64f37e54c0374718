"""Real programs on a GPU: nvcc's, and those of PyTorch, CuPy, Triton and JAX."""

import importlib.util
import json
import sys

import pytest
from harness import BUILD, ROOT
from verdicts import assert_cleanly_split, assert_no_complaint, fates

pytestmark = pytest.mark.gpu

SCRIPTS = ROOT / "tests/cuda/frameworks"
FEATURES = {
    "variables": 2,
    "no_parameters": 1,
    "pointers": 1,
    "objects": 2,
    "large_shared": 2,
    "parameters_4000": 1,
    "parameters_4096": 1,
    "parameters_32000": 1,
    "textures": 1,
    "dependent": 20,
}


@pytest.mark.parametrize("feature", FEATURES)
@pytest.mark.parametrize("build", ["features", "features_relocatable"])
def test_shadows_share_their_originals_state(gpu, build, feature):
    run = gpu.run.guarded(gpu.programs / build, feature, split="force")
    assert_cleanly_split(run, FEATURES[feature])


@pytest.mark.parametrize("feature", ["variables", "large_shared"])
def test_per_thread_default_streams(gpu, feature):
    run = gpu.run.guarded(gpu.programs / "features_per_thread", feature, split="force")
    assert_cleanly_split(run, FEATURES[feature])


@pytest.mark.parametrize("build", ["features", "features_relocatable"])
def test_printf_prints_each_line_once(gpu, build):
    run = gpu.run.guarded(gpu.programs / build, "printing", split="force")
    assert_cleanly_split(run, 1)
    expected = [f"block {block} of 20011, in words" for block in range(0, 20011, 1000)]
    assert sorted(run.out.splitlines()) == sorted(expected)


def test_the_runtime_may_reset_the_device(gpu):
    assert (
        fates(gpu.run.guarded(gpu.programs / "features", "reset", split="force")) == ["split"] * 3
    )


def test_hazards_stay_whole(gpu):
    def fates_of(program, *words):
        return fates(gpu.run.guarded(gpu.programs / program, *words, split="force"))

    assert fates_of("features", "grid_sync") == ["cooperative"]
    assert fates_of("features_ptx", "pointers") == ["module_state"]
    assert fates_of("hazards") == ["device_enqueue", "module_state"]


def test_even_odd_is_exact(gpu):
    program = BUILD / "examples/even_odd_cuda"
    assert gpu.run.guarded(program).out == "[4, 5]\n"
    run = gpu.run.guarded(program, "100000000", split="force")
    assert_cleanly_split(run, 1)
    assert run.out == gpu.run.bare(program, "100000000").out


def test_long_sine_is_split_at_first_sight(gpu):
    command = [BUILD / "examples/long_sine_cuda", "1000000", "100000"]
    run = gpu.run.guarded(*command)
    assert fates(run) == ["split"]
    assert run.out.splitlines()[-1] == gpu.run.bare(*command).out.splitlines()[-1]


def require(*packages):
    for package in packages:
        if not importlib.util.find_spec(package):
            pytest.skip(f"{package} is not installed for {sys.executable}")


def workloads_of(run):
    return {line["name"]: line for line in map(json.loads, run.out.splitlines())}


def digests(run):
    return {name: line["digest"] for name, line in workloads_of(run).items()}


def fates_by_kernel(run):
    """Of the launches of more than one wave."""
    found = {}
    for launch, fate in zip(run.launches(), fates(run), strict=True):
        if fate not in ("one_wave", "graph"):
            found.setdefault(launch["kernel"], set()).add(fate)
    return found


def was_split_in(run, workload):
    return any(
        launch["slices"] > 1
        and workload["start_ns"] <= launch["submitted_ns"] <= workload["end_ns"]
        for launch in run.launches()
    )


@pytest.mark.parametrize("framework", ["torch", "cupy", "triton", "jax"])
def test_frameworks_give_the_same_bits_when_split(gpu, framework):
    require(framework, *{"torch": ["torchvision"], "triton": ["torch"]}.get(framework, []))
    command = [sys.executable, SCRIPTS / "workloads.py", framework]
    bare = gpu.run.bare(*command, timeout=300)
    run = gpu.run.guarded(*command, split="force", timeout=300)
    kernels = fates_by_kernel(run)
    whole = {kernel: found for kernel, found in kernels.items() if found != {"split"}}
    print(f"{framework}: split {len(kernels) - len(whole)} of {len(kernels)}; whole: {whole}")
    assert digests(run) == digests(bare)
    assert [name for name, w in workloads_of(run).items() if not was_split_in(run, w)] == []
    assert len(whole) <= 0.05 * len(kernels)
    assert_no_complaint(run)


def test_a_dropped_slice_fails_the_torch_suite(gpu):
    """Sort, scan and top-k are left out: with a hole they would hang, or index at random."""
    require("torch", "torchvision")
    names = ["elementwise", "fft", "layer_norm", "matmul_fp32", "convolution_fp32"]
    names += ["attention_fp16", "reductions", "resnet_step"]
    command = [sys.executable, SCRIPTS / "workloads.py", "torch", *names]
    control = {"LD_PRELOAD": str(gpu.programs / "libdropping.so")}
    right = digests(gpu.run.bare(*command))
    wrong = digests(gpu.run.guarded(*command, split="force", env=control))
    assert [name for name in names if wrong[name] == right[name]] == []


def test_the_log_counts_what_the_torch_profiler_counts(gpu):
    """With splitting off, since the profiler would count each slice."""
    require("torch")
    run = gpu.run.guarded(sys.executable, SCRIPTS / "count_launches.py", split="off")
    print(f"the profiler counted {int(run.out)}, and the log {len(run.launches())}")
    assert len(run.launches()) == int(run.out) > 20
