"""Runs the cmocka programs, so that one command reports on every test."""

import os
from pathlib import Path

import pytest
from harness import BUILD, ROOT

BUILT = [p for p in sorted((BUILD / "tests/unit").glob("test_*")) if not p.suffix]
PROGRAMS = [Path(p) for p in os.environ.get("TEST_UNITS", "").split()] or BUILT


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.name)
def test_unit(run, program):
    result = run.bare(program, env={"TEST_ROOT": str(ROOT), "TEST_BUILD": str(BUILD)}, timeout=300)
    assert "[  PASSED  ]" in result.out + result.err
