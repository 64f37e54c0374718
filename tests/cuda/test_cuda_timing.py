"""Interception by every route, timing, failures and capture."""

import sys

import pytest
from verdicts import fates

LOAD_AS_MODULE = """
import ctypes, sys
module = ctypes.CDLL(sys.argv[1], ctypes.RTLD_LOCAL)
sys.exit(module.launch_by_route(sys.argv[2].encode(), b"linked"))
"""


@pytest.mark.parametrize("route", ["linked", "module", "dlsym", "proc_address", "proc_address_v2"])
def test_every_entry_point_is_timed(driver, route):
    programs = driver.programs
    fatbin = programs / "kernels.fatbin"
    command = {
        "linked": [programs / "routes_linked", fatbin, route],
        "module": [sys.executable, "-c", LOAD_AS_MODULE, programs / "routes.so", fatbin],
    }.get(route, [programs / "routes", fatbin, route])
    run = driver.run.guarded(*command)
    launches = run.launches()
    assert [launch["kernel"] for launch in launches] == ["mark"] * 6 + ["(graph)"] * 2
    assert all(launch["api"] == "cuda" and launch["device_ns"] > 1.9e6 for launch in launches)
    legacy, per_thread = launches[0]["queue"], launches[1]["queue"]
    assert legacy != per_thread
    assert [launch["queue"] for launch in launches] == [legacy, per_thread] * 4
    assert not run.messages()


def test_a_lookup_alone_does_not_start_the_library(driver):
    script = """
import ctypes
found = ctypes.c_void_p()
driver = ctypes.CDLL("libcuda.so.1")
assert driver.cuGetProcAddress_v2(b"cuLaunchKernel", ctypes.byref(found), 12000, 0, None) == 0
assert found.value == ctypes.cast(ctypes.CDLL(None).cuLaunchKernel, ctypes.c_void_p).value
"""
    assert driver.run.guarded(sys.executable, "-c", script).records == []


def test_a_launch_is_described(driver):
    run = driver.guarded("grids", split="off")
    (device,) = run.of_type("device")
    flat, solid, deep = run.launches("mark")
    assert device["api"] == "cuda" and device["units"] > 0
    assert (flat["global"][0], flat["local"]) == (5 * 256, [256, 1])
    assert (solid["global"][1:], deep["global"][:2]) == ([4, 5], [256, 1])
    assert flat["whole_because"] == "split_off"


def test_a_launch_keeps_errno(driver):
    assert fates(driver.guarded("keeps_errno")) == ["split"]


def test_a_flood_is_logged_in_full(driver):
    launches = driver.guarded("flood").launches("mark")
    assert len(launches) == 2000
    assert all(launch["device_ns"] is not None for launch in launches)


def test_known_short_launches_are_seldom_timed(fake):
    run = fake.guarded("flood", log="", slice="10s", env={"FAKE_CUDA_COUNT": "1"})
    assert int(run.out.removeprefix("events recorded: ")) < 400


@pytest.mark.parametrize("split", ["off", "force"])
def test_invalid_launches_return_the_drivers_codes_and_are_logged(driver, split):
    bare, run = driver.bare("invalid"), driver.guarded("invalid", split=split)
    codes = [int(code) for code in bare.out.split()]
    assert run.out == bare.out and all(codes)
    errors = run.of_type("error")
    assert [error["code"] for error in errors] == codes
    assert [error["kernel"] for error in errors] == ["mark"] * 7 + ["(unknown)"]
    assert all(error["name"].startswith("CUDA_ERROR_") for error in errors)
    assert fates(run)[-1] == ("split" if split == "force" else "split_off")


def test_a_launch_without_a_context_is_explained(driver):
    bare, run = driver.bare("no_context"), driver.guarded("no_context")
    assert run.out == bare.out != "0\n"
    assert any("CUDA_ERROR_" in message for message in run.messages())


@pytest.mark.parametrize("split", ["off", "force"])
def test_a_late_failure_names_its_kernel(driver, split):
    (error,) = driver.guarded("fault", split=split).of_type("error")
    assert (error["kernel"], error["name"]) == ("fault", "CUDA_ERROR_ILLEGAL_ADDRESS")


def test_a_failure_before_our_second_event_names_its_kernel(fake):
    run = fake.guarded("fault", split="off", env={"FAKE_CUDA_QUIRK": "quick_device"})
    assert [error["kernel"] for error in run.of_type("error")] == ["fault"]


def test_captured_launches_are_left_alone(driver):
    run = driver.forced("capture")
    assert fates(run, "mark") == ["split", "split"]
    assert fates(run, "(graph)") == ["graph"]
    assert fates(run, "add_step") == ["context_busy", "split"]


def test_timing_does_not_disturb_a_capture(driver):
    assert len(driver.guarded("capture", split="off").launches()) == 5


@pytest.mark.parametrize("split", ["off", "force"])
@pytest.mark.parametrize("end", ["destroy", "reset", "release"])
def test_contexts_may_end_with_launches_outstanding(driver, end, split):
    run = driver.guarded("context_ends", end, split=split)
    assert fates(run) == ["split" if split == "force" else "split_off"] * 4
    assert not run.of_type("error")


def test_timing_never_makes_the_program_wait(driver):
    assert len(driver.guarded("held_stream", split="off").launches()) == 21


@pytest.mark.parametrize("setting", [{}, {"summary": "on"}, {"share": 90}, {"max_inflight": 500}])
def test_our_events_leave_room_in_a_held_stream(driver, setting):
    messages = driver.guarded("deep_queue", log="", timeout=40, **setting).messages()
    assert setting or not messages


def test_launches_beyond_the_room_in_a_held_stream_are_logged_untimed(driver):
    launches = driver.guarded("deep_queue", timeout=40).launches("mark")
    timed = [launch["device_ns"] is not None for launch in launches]
    assert timed == [True] * (1 + 48) + [False] * (900 - 48)


def test_a_stream_that_moves_slowly_has_every_launch_timed(driver):
    launches = driver.guarded("slow_queue").launches("mark")
    assert [launch["device_ns"] is not None for launch in launches] == [True] * 200


def test_exit_does_not_lose_a_running_launch(driver):
    assert len(driver.guarded("exit_with_work_pending").launches("mark")) == 1


def test_a_forked_child_logs_nothing(driver):
    run = driver.guarded("forked")
    assert len(run.launches()) == 2
    assert len({record["pid"] for record in run.records}) == 1


def test_an_old_driver_is_timed_but_not_split(fake):
    run = fake.forced("library", env={"LD_LIBRARY_PATH": str(fake.programs / "fake_old")})
    assert fates(run, "mark") == ["old_driver"]
    assert run.launches()[0]["device_ns"] is not None
