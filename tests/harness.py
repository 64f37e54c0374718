"""Runs programs with and without the library, and reads their logs."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TEST_BUILD", ROOT / "build"))
LIBRARY = BUILD / "libgpuguard.so"


@dataclass
class Run:
    status: int
    out: str
    err: str
    records: list

    def of_type(self, kind):
        return [record for record in self.records if record["type"] == kind]

    def launches(self, kernel=None):
        """In the order that the program made them."""
        found = [r for r in self.of_type("launch") if kernel in (None, r["kernel"])]
        return sorted(found, key=lambda record: (record["pid"], record["launch"]))

    def messages(self):
        return [line for line in self.err.splitlines() if line.startswith("gpuguard: ")]


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def read_log(path):
    if not path.exists():
        return []
    return [json.loads(line) for line in path.read_bytes().decode("utf-8").split("\n") if line]


class Runner:
    """Each test has one, with a folder and a gpuguard cache of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.runs = 0
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("GPUGUARD_")}

    def bare(self, *command, env=None, timeout=120, check=True):
        done = subprocess.run(
            [str(word) for word in command],
            env=self.env | (env or {}),
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
        )
        if check:
            assert done.returncode == 0, f"status {done.returncode}\n{done.stdout}\n{done.stderr}"
        return Run(done.returncode, done.stdout, done.stderr, [])

    def guarded(self, *command, env=None, timeout=120, check=True, **settings):
        """Settings are named in lower case: guarded(program, split="force", log="")."""
        self.runs += 1
        log = self.folder / f"log-{self.runs}.jsonl"
        settings = {"log": log, "cache": self.folder / "cache"} | settings
        ours = {f"GPUGUARD_{name.upper()}": str(value) for name, value in settings.items()}
        # TEST_PRELOAD_FIRST names a sanitizer's runtime, which must come before us.
        ours["LD_PRELOAD"] = f"{os.environ.get('TEST_PRELOAD_FIRST', '')} {LIBRARY}".strip()
        run = self.bare(*command, env=ours | (env or {}), timeout=timeout, check=check)
        run.records = read_log(log)
        return run
