"""Broken CUDA installations, and programs that do not suit a healthy one."""

import random
import shutil

import pytest
from doctor.machines import AS_USER, COMMAND, NVIDIA, PROGRAMS, needs, the_finding
from harness import BUILD

SECURE_BOOT = "sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"


@pytest.fixture
def healthy(machine):
    machine.nvidia()
    machine.run.env["LD_LIBRARY_PATH"] = str(needs(BUILD / "tests/cuda/fake/libcuda.so.1").parent)
    return machine


def fails_with(code, **more):
    return {"env": {"BROKEN_INIT": str(code)} | more}


def test_healthy_machine_without_opencl(healthy):
    report = healthy.doctor()
    assert not report["problems"]
    assert [(d["capability"], d["test"]) for d in report["devices"]] == [(90, "passed")] * 2
    result = healthy.seek("cuda")
    assert (result.err, result.records) == ("", [])


def test_machine_without_a_card(machine):
    machine.install("pocl")
    assert "no_nvidia_gpu" in machine.doctor()["notes"]
    assert machine.seek("cuda").err == ""
    assert the_finding(machine.seek("cuda", 1))["cause"] == "no_nvidia_gpu"


def test_nouveau(machine):
    machine.write("etc/os-release", "ID=ubuntu\nID_LIKE=debian\n")
    machine.gpu(NVIDIA, "nouveau")
    assert "ubuntu-drivers" in machine.both_name("nouveau", "cuda")["fix"]


@pytest.mark.parametrize(("on", "cause"), [(0, "module_not_loaded"), (1, "secure_boot")])
def test_module_not_loaded(machine, on, cause):
    machine.gpu(NVIDIA)
    machine.write(SECURE_BOOT, bytes([6, 0, 0, 0, on]))
    assert "modprobe" in machine.both_name(cause, "cuda")["fix"]


def test_device_file_that_the_user_cannot_open(machine):
    machine.nvidia()
    (machine.root / "dev/nvidiactl").chmod(0o060)
    machine.both_name("node_denied", "cuda", before=AS_USER)


@pytest.mark.parametrize(
    ("path", "code", "cause"),
    [
        ("lib/libcuda.so.560.35.03", 803, "version_mismatch"),
        ("cuda/compat/libcuda.so.560.35.03", 804, "compat_libcuda"),
        ("cuda/compat/libcuda.so.535.10", 803, "compat_libcuda"),
        ("cuda/stubs/libcuda.so", 34, "stub_libcuda"),
    ],
)
def test_wrong_library_with_its_path_and_why(machine, path, code, cause):
    machine.nvidia()
    machine.libcuda(path)
    evidence = machine.both_name(cause, "cuda", **fails_with(code))["evidence"]
    assert path in evidence and "LD_LIBRARY_PATH" in evidence
    assert code == 34 or "550.54.14" in evidence


def test_linux_library_under_wsl(machine):
    machine.write("dev/dxg")
    machine.write("usr/lib/wsl/lib/libcuda.so.1")
    machine.libcuda("usr/lib/libcuda.so.550.54.14")
    machine.both_name("wsl_libcuda", "cuda")


def test_visible_devices(machine):
    machine.nvidia()
    machine.install("pocl")
    finding = machine.both_name("visible_devices", "cuda", env={"CUDA_VISIBLE_DEVICES": "gpu1"})
    assert '"gpu1"' in finding["evidence"]
    for value in ("", "-1"):
        env = {"CUDA_VISIBLE_DEVICES": value}
        assert "devices_hidden" in machine.doctor(env=env)["notes"]
        assert machine.seek("cuda", env=env).err == ""


def test_missing_memory_module(machine):
    machine.nvidia()
    (machine.root / "dev/nvidia-uvm").unlink()
    machine.both_name("no_uvm", "cuda", **fails_with(999))


@pytest.mark.parametrize(
    ("code", "fix"),
    [
        (100, "NVRM"),
        (802, "nvidia-fabricmanager"),
        (803, "Reboot"),
        (804, "host's driver"),
        (999, "rmmod nvidia_uvm"),
    ],
)
def test_code_that_nothing_on_the_machine_explains(machine, code, fix):
    machine.nvidia()
    machine.libcuda("lib/libcuda.so.550.54.14")
    assert fix in machine.doctor(**fails_with(code))["problems"]["error_code"]["fix"]
    assert fix in the_finding(machine.seek("cuda", **fails_with(code)))["fix"]


def test_no_libcuda(machine):
    machine.nvidia()
    machine.without_libcuda()
    assert "libcuda1" in machine.doctor()["problems"]["no_libcuda"]["fix"]
    result = machine.run.bare(COMMAND, "run", "--", needs(PROGRAMS / "runtime"))
    assert result.out == "35\n" and "driver library is missing" in result.err
    assert machine.run.bare(COMMAND, "run", "--", "true").err == ""


def test_toolkits_own_stub(machine):
    toolkit = shutil.which("nvcc") or pytest.skip("there is no nvcc")
    link = machine.write("lib/libcuda.so.1")
    link.unlink()
    link.symlink_to(needs(f"{toolkit.removesuffix('/bin/nvcc')}/lib64/stubs/libcuda.so"))
    env = {"LD_LIBRARY_PATH": str(link.parent)}
    result = machine.run.guarded(needs(PROGRAMS / "runtime"), env=env)
    assert (result.out, the_finding(result)["cause"]) == ("34\n", "stub_libcuda")


@pytest.mark.parametrize("program", ["runtime", "runtime_shared"])
@pytest.mark.parametrize("majors_behind", [1, 2])
def test_driver_too_old_for_the_real_runtime(machine, program, majors_behind):
    machine.nvidia()
    runtime = machine.doctor(needs(PROGRAMS / program))["program"]["cuda_runtime"]
    env = {"BROKEN_VERSION": f"{runtime - majors_behind}040"}
    result = machine.run.guarded(PROGRAMS / program, env=env)
    assert result.out == "35\n"
    evidence = f"uses CUDA {runtime} and the driver supports {runtime - majors_behind}.4"
    assert evidence in the_finding(result)["evidence"]
    problems = machine.doctor(PROGRAMS / program, env=env)["problems"]
    assert evidence in problems["driver_too_old"]["evidence"]


@pytest.mark.parametrize("version", ["11040", "12040"])
def test_program_that_only_looks_up_new_functions_is_no_runtime(machine, version):
    machine.nvidia()
    result = machine.seek("bindings", env={"BROKEN_VERSION": version})
    assert (result.out, result.err, result.records) == (f"{version}\n", "", [])


@pytest.mark.parametrize(
    ("ahead", "severity", "cause"),
    [((1, 0), "problems", "nvcc_too_new"), ((0, 1), "notes", "nvcc_newer")],
)
def test_nvcc_against_the_driver_and_the_tools(healthy, ahead, severity, cause):
    major, minor = map(int, healthy.doctor()["cuda"]["driver_version"].split("."))
    release = f"{major + ahead[0]}.{minor + ahead[1]}"
    nvcc = healthy.write("bin/nvcc", f"#!/bin/sh\necho 'Cuda tools, release {release}, V1'\n")
    nvcc.chmod(0o755)
    ncu = healthy.write("opt/nvidia/nsight-compute/2025.1/ncu")
    ncu.chmod(0o755)
    (nvcc.parent / "ptxas").symlink_to(shutil.which("ptxas"))
    report = healthy.doctor(env={"PATH": str(nvcc.parent)})
    assert release in report[severity][cause]["evidence"]
    assert (report["tools"]["ncu"], report["tools"]["cuda-gdb"]) == (str(ncu), None)


def test_program_that_suits_the_machine_is_not_run(healthy):
    report = healthy.doctor(needs(PROGRAMS / "runtime_shared"))
    assert not report["problems"]
    assert report["program"]["architectures"] == "compute_75"
    assert report["program"]["libraries"][0]["name"].startswith("libcudart.so.")


def test_program_without_this_architecture(healthy):
    finding = healthy.doctor(needs(PROGRAMS / "runtime_sm75"))["problems"]["no_architecture"]
    assert finding["evidence"] == "The code is for sm_75, and Fake GPU is sm_90."


def test_program_with_ptx_newer_than_the_driver(healthy):
    report = healthy.doctor(needs(PROGRAMS / "runtime"), env={"FAKE_CUDA_QUIRK": "version_11"})
    assert "supports 11.0" in report["problems"]["ptx_too_new"]["evidence"]


def test_program_without_a_device(machine):
    machine.install("pocl")
    assert "no_device_for_program" in machine.doctor(needs(PROGRAMS / "runtime"))["problems"]
    assert not machine.doctor(PROGRAMS / "seeker")["problems"]


def test_program_with_a_missing_library(machine):
    problems = machine.doctor(PROGRAMS / "libneedy_icd.so")["problems"]
    assert "libnowhere.so.7" in problems["library_missing"]["evidence"]


def test_program_that_finds_another_runtime(healthy):
    program = needs(PROGRAMS / "runtime_shared")
    (library,) = healthy.doctor(program)["program"]["libraries"]
    with open(library["path"], "rb") as real:
        older = real.read().replace(b"cuLibrary", b"xxLibrary").replace(b"Atomic", b"xxomic")
    folder = healthy.write(f"old/{library['name']}", older).parent
    finding = healthy.doctor(program, env={"LD_LIBRARY_PATH": str(folder)})["problems"]
    assert f"LD_LIBRARY_PATH leads to {folder}" in finding["wrong_cudart"]["evidence"]


@pytest.mark.parametrize("seed", range(6))
def test_damaged_program(machine, seed):
    data, chance = bytearray(needs(PROGRAMS / "runtime_shared").read_bytes()), random.Random(seed)
    for _ in range(len(data) // 40):
        data[chance.randrange(64, len(data))] = chance.choice([0, 0x7F, 0xFF])
    file = machine.write("damaged", bytes(data[: len(data) - 100 * (seed % 3)]))
    assert machine.doctor(file)["program"]["path"] == str(file)
