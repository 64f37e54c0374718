"""Every way into OpenCL, and the process's life with the library in it."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import read_log
from opencl.drivers import LONG_SINE, PROGRAMS, field
from verdicts import assert_split

CALL_MODULE = """
import ctypes, sys
words = (ctypes.c_char_p * 3)(b"long_sine", b"60000", b"5")
sys.exit(ctypes.CDLL(sys.argv[1], ctypes.RTLD_LOCAL).main(3, words))
"""


def test_dlopen_and_dlsym(driver, run):
    assert_split(run.guarded(PROGRAMS / "routes", "handle", "libOpenCL.so.1", split="force"), 1)


def test_python_module_loaded_locally(driver, run):
    result = run.guarded(sys.executable, "-c", CALL_MODULE, PROGRAMS / "module.so")
    assert field(result, "checksum") == field(run.bare(LONG_SINE, 60000, 5), "checksum")
    assert_split(result, 1)


def test_loader_that_a_wheel_renamed(pocl, run):
    listing = run.bare("ldd", LONG_SINE).out.splitlines()
    (loader,) = [line.split()[2] for line in listing if "libOpenCL" in line]
    renamed = run.folder / "libOpenCL-1a2b.so"
    with open(loader, "rb") as original:
        renamed.write_bytes(original.read().replace(b"libOpenCL.so.1", b"libOpenCL-1a2b"))
    assert_split(run.guarded(PROGRAMS / "routes", "handle", renamed, split="force"), 1)


def test_dlsym_answers_as_before_where_there_is_no_driver(run):
    def not_of_our_exports(result):
        # RTLD_NEXT from the program rightly finds a preloaded library's own exports.
        ours = ("next clEnqueueNDRangeKernel:", "next cuLaunchKernel:")
        return [line for line in result.out.splitlines() if not line.startswith(ours)]

    bare, guarded = (start(PROGRAMS / "routes", "absent") for start in (run.bare, run.guarded))
    assert not_of_our_exports(guarded) == not_of_our_exports(bare)
    assert "next clEnqueueNDRangeKernel: found 1, error 0" in guarded.out


def test_program_that_uses_no_gpu_gets_no_thread_and_no_file(run):
    result = run.guarded("sh", "-c", "ls /proc/$$/task", slice="nonsense")
    assert (len(result.out.split()), result.err) == (1, "")
    assert list(run.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ({"slice": "fast"}, "GPUGUARD_SLICE"),
        ({"slise": "5ms"}, "GPUGUARD_SLICE"),
        ({"log": "/dev/null/log"}, "/dev/null/log"),
        ({"log": "/dev/full"}, "/dev/full"),
    ],
)
def test_bad_setting_or_log_warns_once_and_runs_on(pocl, run, setting, named):
    result = run.guarded(LONG_SINE, 60000, 5, **setting)
    assert field(result, "checksum") == field(run.bare(LONG_SINE, 60000, 5), "checksum")
    (message,) = result.messages()
    assert named in message


def test_many_processes_and_threads_share_one_log(pocl, suite, run):
    log = run.folder / "shared.jsonl"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: suite.forced("threads_on_one_queue", log=log), range(4)))
    launches = [record for record in read_log(log) if record["type"] == "launch"]
    assert len({(launch["pid"], launch["launch"]) for launch in launches}) == len(launches) == 400


def test_begin_is_written_while_the_launch_still_runs(pocl, run):
    ours = run.ours(log="/dev/stderr")
    command = [LONG_SINE, "60000", "1000000"]
    with subprocess.Popen(command, env=run.env | ours, stderr=subprocess.PIPE) as program:
        begin = next(json.loads(line) for line in program.stderr if b'"begin"' in line)
        program.kill()
    assert (begin["kernel"], begin["global"]) == ("long_sine", [60000])
