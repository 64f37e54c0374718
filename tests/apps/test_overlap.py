"""PoCL before 6.0 aborts when launches of one kernel that differ in width or offset overlap."""

from harness import BUILD
from verdicts import assert_split

OVERLAP = BUILD / "apps/overlap"
THREADS = {"POCL_MAX_PTHREAD_COUNT": "8"}


def test_company_for_a_slice_that_is_being_compiled(pocl, run):
    cold = THREADS | {"POCL_CACHE_DIR": str(run.folder / "pocl-cache")}
    assert_split(run.guarded(OVERLAP, "slow_to_compile", 10, env=cold, watchdog="20ms"), 10)


def test_one_kernel_on_many_queues(pocl, run):
    result = run.guarded(OVERLAP, "one_kernel_on_many_queues", 10, env=THREADS)
    assert len(result.launches()) == 40
    assert sum(launch["slices"] > 1 for launch in result.launches()) >= 10
