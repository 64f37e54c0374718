"""Logs as they arrive give the same report, or a message with the file and line."""

import gzip
import json
import re

import pytest
from cli.logs import COMMAND, encode, figures, launch, record, report, usual
from harness import ROOT

LOG = encode(usual())
LINES = LOG.splitlines(keepends=True)
BOM = b"\xef\xbb\xbf"
UNKNOWN = {"new": {"kernel": [1, {"type": None}], "v": True}}
FORMS = {
    "crlf": LOG.replace(b"\n", b"\r\n"),
    "bom": BOM + LOG,
    "joined_boms": BOM + LINES[0] + BOM + b"".join(LINES[1:]),
    "blank_lines": b"\n" + LOG.replace(b"\n", b"\n \t\n\n"),
    "no_last_newline": LOG.rstrip(),
    "joined_without_newline": LOG.replace(b"\n", b"", 3),
    "gzip": gzip.compress(LOG),
    "joined_gzips": gzip.compress(LOG[:500]) + gzip.compress(LOG[500:]),
    "unknown_fields": encode(UNKNOWN | r | {"later": -1.5} for r in usual()),
    "sorted_and_spaced": "".join(json.dumps(r, sort_keys=True) + "\n" for r in usual()).encode(),
    "exponents": LOG.replace(b":2000,", b":2e3,").replace(b":4000,", b":4000.0,"),
    "long_numbers_with_a_point": LOG.replace(b'000000,"pid"', b'000000.0,"pid"'),
}


@pytest.mark.parametrize("form", FORMS)
def test_same_report(run, form):
    result = report(run, FORMS[form], "--json")
    assert (json.loads(result.out), result.err) == (figures(run, LOG), "")


@pytest.mark.parametrize("command", ['"$0" report <log', 'gzip <log | "$0" report -'])
def test_standard_input(run, command):
    expected = report(run, LOG).out
    assert run.bare("sh", "-c", command, COMMAND).out == expected


@pytest.mark.parametrize(
    "damage, cause",
    [
        (LINES[2][:70] + b"\n", "cut short"),
        (LINES[2][:70], "not valid JSON"),
        (LINES[2][:-2], "not valid JSON"),
        (b"\0" * 100, "not valid JSON"),
        (b"Segmentation fault\n", "not valid JSON"),
        (b"[1]\n", "not a JSON object"),
        (b'{"a":' * 5000 + b"\n", "nested too deeply"),
        (b"{}\n", "lacks one of"),
        (encode([launch("k", 1, device_ns="1")]), '"device_ns" is not a number'),
        (encode([launch("k", 1, device_ns=-1)]), '"device_ns" is not a number'),
        (encode([launch("k", 1, device_ns=2**64 + 1)]), '"device_ns" is not a number'),
        (encode([launch(None, 1)]), 'no "kernel"'),
        (encode([launch("k", 1, v=2)]), "a later gpuguard"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named_and_costs_no_other_record(run, damage, cause):
    result = report(run, b"".join([*LINES[:3], damage, *LINES[3:]]), "--json")
    (message,) = result.messages()
    assert "log:4: " in message and cause in message
    assert json.loads(result.out) == figures(run, LOG) | {"damaged_lines": 1}


@pytest.mark.parametrize("cut", [LOG[:-9], gzip.compress(LOG)[:-14]], ids=["text", "gzip"])
def test_a_cut_end(run, cut):
    result = report(run, cut)
    assert f"log:{len(LINES)}: " in result.err and "cut short" in result.err
    assert result.out.startswith("5 launches") and "ends abruptly" in result.out


@pytest.mark.parametrize(
    "log, message",
    [
        (LINES[0] + b"x" * (2**20 + 1) + b"\n" + LOG, "log:2: the line is over 1 MiB"),
        (LOG.decode().encode("utf-16"), "UTF-16"),
        (json.dumps(usual()).encode(), "JSON array"),
        (json.dumps(usual()[0], indent=1).encode(), "indented"),
        (b"\x28\xb5\x2f\xfd....", "zstdcat"),
        (gzip.compress(LOG)[:-8] + b"\0" * 8, "gzip stream is damaged"),
        (b"a,b\n" * 9000, "not a gpuguard log"),
        (b"", "log is empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(run, log, message):
    result = report(run, log, check=False)
    assert (result.status, result.out) == (1, "") and message in result.err


@pytest.mark.parametrize(
    "path, cause", [("/dev/zero", "over 1 MiB"), (".", "Is a directory"), ("gone", "No such file")]
)
def test_paths_that_hold_no_log(run, path, cause):
    result = run.bare(COMMAND, "report", path, check=False)
    assert result.status == 1 and path in result.err and cause in result.err


def test_an_unknown_type_is_named_and_ignored(run):
    result = report(run, LOG + encode([record("novelty"), record("novelty"), record("error")]))
    assert result.messages() == ['gpuguard: ignored records of the unknown type "novelty".']
    assert result.out == report(run, LOG).out


def test_every_type_in_the_manual_is_known(run):
    kinds = re.findall(r"^### `(\w+)`", (ROOT / "docs/log.md").read_text(), re.M)
    assert {"launch", "finding"} < set(kinds)
    assert report(run, [record(kind, kernel="k") for kind in kinds]).err == ""


def test_a_log_given_twice_is_pointed_out(run):
    assert "counted twice" in report(run, LOG + LOG).err
