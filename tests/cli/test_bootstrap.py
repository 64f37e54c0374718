"""./bootstrap, with a PATH whose package managers only note what they are asked."""

import shutil

import pytest
from harness import ROOT

QUERIES = {
    "apt-get": ("dpkg-query", 'case "$*" in *" pocl"* | *cmocka*) ;; *) echo installed ;; esac'),
    "pacman": (
        "pacman",
        'case "$*" in "-T pocl") exit 1 ;; -T*) ;; *) echo "ran pacman $*" ;; esac',
    ),
    "dnf": ("rpm", 'case "$*" in *" pocl") exit 1 ;; esac'),
}


def bootstrap(run, *words, manager="apt-get", uid=0, **scripts):
    folder = run.folder / "bin"
    folder.mkdir()
    for name in ["cat", "dirname", "env", "grep", "nproc"]:
        (folder / name).symlink_to(shutil.which(name))
    noting = {name: f'echo "ran {name} $*"' for name in [manager, "make", "sudo"]}
    for name, body in (noting | dict([QUERIES[manager]]) | {"id": f"echo {uid}"} | scripts).items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    return run.bare(ROOT / "bootstrap", *words, env={"PATH": str(folder)}, check=False)


@pytest.mark.parametrize(
    "goal, missing", [("demo", "pocl-opencl-icd"), ("test", "pocl-opencl-icd libcmocka-dev")]
)
def test_installs_only_what_the_goal_lacks(run, goal, missing):
    said, update, install, make = bootstrap(run, goal).out.splitlines()
    assert said == f"bootstrap: installing with apt-get: {missing}"
    assert update.endswith("update") and install.endswith(f"install {missing}")
    assert make.startswith("ran make") and make.endswith(goal)


@pytest.mark.parametrize("manager", ["pacman", "dnf"])
def test_other_managers_are_marked_untested_and_a_user_needs_sudo(run, manager):
    warning, _, install, _ = bootstrap(run, "demo", manager=manager, uid=1000).out.splitlines()
    assert "untested" in warning
    assert install.startswith(f"ran sudo {manager}") and install.endswith(" pocl")


def test_a_failed_install_stops_before_make(run):
    result = bootstrap(run, "demo", **{"apt-get": "exit 100"})
    assert result.status == 1 and "ran make" not in result.out


def test_a_dry_run_runs_nothing(run):
    out = bootstrap(run, "--dry-run", "demo").out
    assert out == "bootstrap: would install with apt-get: pocl-opencl-icd\n"


def test_an_unknown_goal_is_refused(run):
    assert bootstrap(run, "everything").status == 2
