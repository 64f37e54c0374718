"""The manual pages and the shell's completion keep up with the command."""

import re
from pathlib import Path

import pytest
from harness import BUILD, ROOT, needs

COMPLETION = Path("/usr/share/bash-completion/bash_completion")


def flags_of(run, command):
    helped = run.bare(BUILD / "gpuguard", command, "--help").out
    return set(re.findall(r"^  (--[a-z-]+)", helped, re.M))


def commands(run):
    return re.findall(r"^  gpuguard ([a-z]+)", run.bare(BUILD / "gpuguard", "--help").out, re.M)


@needs("mandoc")
def test_the_manual_is_valid_and_complete(run):
    pages = [BUILD / "packaging/gpuguard.1", BUILD / "packaging/libgpuguard.3"]
    run.bare("mandoc", "-T", "lint", "-W", "warning", *pages)
    text = re.sub(".\b", "", run.bare("mandoc", "-T", "ascii", *pages).out)
    words = set(re.findall(r"\b(gpuguard_\w+)\(", (ROOT / "include/gpuguard.h").read_text()))
    for command in commands(run):
        words |= flags_of(run, command) | {f"gpuguard {command}"}
    assert {word for word in words if word not in text} == set()


def complete(run, line):
    if not COMPLETION.exists():
        pytest.skip("bash-completion is not installed")
    script = """source "$0"; source "$1"; COMP_LINE=$2 COMP_POINT=${#2}; shift 2
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _gpuguard; printf '%s\\n' "${COMPREPLY[@]}" """
    words = line.replace("=", " = ").split(" ")
    ours = BUILD / "packaging/gpuguard.bash"
    return set(run.bare("bash", "-c", script, COMPLETION, ours, line, *words).out.split())


def test_completion_knows_every_command_and_flag(run):
    assert complete(run, "gpuguard ") >= {*commands(run), "--help", "--version"}
    for command in commands(run):
        assert complete(run, f"gpuguard {command} --") == flags_of(run, command) | {"--help"}


@pytest.mark.parametrize(
    "line, offered",
    [
        ("gpuguard run --split f", "force"),
        ("gpuguard run --level=de", "debug"),
        ("gpuguard run --slice 5ms --summary --max-it", "--max-items"),
        ("gpuguard run --slice 5ms -- readel", "readelf"),
        ("gpuguard run --summary readel", "readelf"),
        ("gpuguard report --json ru", "run.jsonl"),
    ],
)
def test_completion_of_values(run, line, offered):
    (run.folder / "run.jsonl").touch()
    assert complete(run, line) == {offered}
