"""Runs the cmocka programs, so that one command reports on every test."""

import os
import re
from pathlib import Path

import pytest
from harness import BUILD, EMULATOR, ROOT

BUILT = [p for p in sorted((BUILD / "tests/unit").glob("test_*")) if not p.suffix]
PROGRAMS = [Path(p) for p in os.environ.get("TEST_UNITS", "").split()] or BUILT


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.name)
def test_unit(run, program):
    env = {"TEST_ROOT": str(ROOT), "TEST_BUILD": str(BUILD)}
    result = run.bare(*EMULATOR, program, env=env, timeout=300)
    assert "[  PASSED  ]" in result.out + result.err
    if reasons := re.findall(r"^skipped: (.*)", result.out, re.MULTILINE):
        pytest.skip(f"the rest of {program.name} passed, but: {'; '.join(reasons)}")
