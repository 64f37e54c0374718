"""Runs drive.c, whose steps call report/ with no GPU."""

import json
import subprocess

from harness import BUILD, environment, read_log

DRIVE = BUILD / "tests/report/drive"


def drive(run, *steps, check=True, env=None, **settings):
    log = run.folder / "log"
    ours = environment(**({"log": log} | settings))
    result = run.bare(DRIVE, *steps, env=ours | (env or {}), check=check)
    result.records = [] if "log" in settings else read_log(log)
    return result


def spawn(*steps, log, **options):
    options = {"stderr": subprocess.PIPE} | options
    return subprocess.Popen([DRIVE, *steps], env=environment(log=log), **options)


def parse(data):
    return [json.loads(line) for line in data.decode().splitlines()]
