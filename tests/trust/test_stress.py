"""A few seeds of the stress; `make stress` runs many."""

import pytest
from trust.stress import Stress

SEEDS = [("pocl", 2), ("pocl", 3), ("rusticl", 2), ("cuda", 4)]


@pytest.mark.parametrize(("target", "seed"), SEEDS)
def test_seed(run, target, seed):
    stress = Stress(run, target)
    guarded = stress.guarded(seed)
    assert guarded.status == 0, guarded.err
    assert guarded.out == stress.bare(seed).out != ""
    assert not guarded.of_type("error")
    assert any(launch["slices"] > 1 for launch in guarded.launches())
