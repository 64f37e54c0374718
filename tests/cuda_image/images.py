"""Compiles the kernels beside this file, gates them, and reads the results independently."""

import functools
import json
import os
import re
import shutil
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import BUILD

HERE = Path(__file__).parent
GATE_TOOL = BUILD / "tests/cuda_image/gate_tool"
CUDA_HOMES = [os.environ.get("CUDA_HOME", "/usr/local/cuda"), "/opt/cuda", "/usr"]
SEARCH_PATH = os.pathsep.join(
    [str(BUILD / "cuda-tools"), *(f"{home}/bin" for home in CUDA_HOMES), os.environ["PATH"]]
)
LABEL = r"\.L_x_\d+|\w+_END\b"

ALONE, ONE_ENCODING, NO_VARIABLES, UNLINKED = 1, 2, 4, 8
ALL_OPTIONS = ALONE | ONE_ENCODING | NO_VARIABLES


@dataclass(frozen=True)
class Target:
    name: str
    abi: int = 8

    @property
    def number(self):
        return int(self.name.rstrip("af"))

    def __str__(self):
        return f"sm_{self.name}-abi{self.abi}"


TARGETS = [Target(name) for name in ("75", "80", "86", "89", "90", "90a", "100", "120")]
TARGETS += [Target(name, abi=7) for name in ("75", "86", "90", "90a")]


class Refused(Exception):
    """Carries the word of an image status."""


def find_tool(name):
    path = shutil.which(name, path=SEARCH_PATH)
    if not path:
        fetched = name in ("nvdisasm", "ptxas-abi7")
        pytest.skip(f"no {name}" + (": run tests/cuda_image/get-nvdisasm" if fetched else ""))
    return path


def find_library(name):
    path = Path(find_tool("nvcc")).resolve().parent.parent / "lib64" / name
    if not path.exists():
        pytest.skip(f"no {name} beside nvcc")
    return path


def execute(program, *words):
    command = [str(word) for word in (program, *words)]
    env = os.environ | {"PATH": SEARCH_PATH}
    return subprocess.run(command, capture_output=True, text=True, timeout=600, env=env)


def tool(name, *words):
    done = execute(find_tool(name), *words)
    assert done.returncode == 0, done.stderr
    return done.stdout


def gate_tool(*words):
    done = execute(GATE_TOOL, *words)
    assert not done.stderr
    if done.returncode == 1:
        raise Refused(done.stdout.split()[-1])
    assert done.returncode == 0
    return done.stdout


def describe(cubin):
    return json.loads(gate_tool("describe", cubin))


def hazards(cubin):
    return {name: kernel["hazard"] for name, kernel in describe(cubin)["kernels"].items()}


class Workshop:
    """Makes images, each only once."""

    def __init__(self, folder):
        self.folder = folder
        self.made = {}
        self.files = 0

    def new_path(self, suffix):
        self.files += 1
        return self.folder / f"{self.files}.{suffix}"

    def write(self, data, suffix="cubin"):
        path = self.new_path(suffix)
        path.write_bytes(data)
        return path

    def make(self, suffix, name, *words):
        if (name, *words) not in self.made:
            path = self.new_path(suffix)
            tool(name, *words, "-o", path)
            self.made[name, *words] = path
        return self.made[name, *words]

    def assemble(self, ptx, target, *flags):
        if target.abi == 7:
            ptx = re.sub(r"\.version (9\.\d+|8\.[5-9])", ".version 8.4", ptx)
        if ptx not in self.made:
            self.made[ptx] = self.write(ptx.encode(), "ptx")
        ptxas = "ptxas-abi7" if target.abi == 7 else "ptxas"
        return self.make("cubin", ptxas, f"-arch=sm_{target.name}", *flags, self.made[ptx])

    def ptx(self, source, target, *flags):
        virtual = max(number for number in (75, 90, 100) if number <= target.number)
        return self.make(
            "ptx", "nvcc", "-ptx", f"-arch=compute_{virtual}", *flags, HERE / f"{source}.cu"
        ).read_text()

    def cubin(self, source, target):
        return self.assemble(self.ptx(source, target), target)

    def linked(self, target, *sources):
        """Compiled separately, as by nvcc -rdc=true."""
        parts = [
            self.assemble(self.ptx(name, target, "-rdc=true"), target, "-c") for name in sources
        ]
        libraries = find_library("libcudadevrt.a").parent
        return self.make(
            "cubin", "nvlink", f"-arch=sm_{target.name}", *parts, f"-L{libraries}", "-lcudadevrt"
        )

    def check(self, offset, capability):
        return self.assemble(gate_tool("check", offset), Target(str(capability)))

    def gate(self, cubin, kernel, options=0, variables=None, check=None):
        """Returns the shadow, and its constants as {name: (size, address)}."""
        if not check:
            about = describe(cubin)
            check = self.check(about["kernels"][kernel]["range_offset"], about["form"][1])
        shadow = self.new_path("cubin")
        known = [f"{name}={address}" for name, address in (variables or {}).items()]
        lines = gate_tool("gate", cubin, kernel, check, options, shadow, *known).splitlines()
        return shadow, {n: (int(size), int(at, 16)) for n, size, at in map(str.split, lines)}


@dataclass
class Section:
    type: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    data: bytes


@dataclass(frozen=True)
class Symbol:
    name: str
    section: str
    value: int
    size: int


class Elf:
    def __init__(self, path):
        self.data = path.read_bytes()
        table, self.flags, count, names = struct.unpack_from("<QI8xHH", self.data, 40)
        rows = [struct.unpack_from("<II16xQQIIQ", self.data, table + 64 * i) for i in range(count)]
        self.names = [self.string(rows[names][2] + row[0]) for row in rows]
        self.sections = {
            name: Section(*row[1:], b"" if row[1] == 8 else self.data[row[2] : row[2] + row[3]])
            for name, row in zip(self.names, rows, strict=True)
        }
        strings = self.sections[".strtab"].offset
        self.symbols = [
            Symbol(self.string(strings + name), self.names[section], value, size)
            for name, section, value, size in struct.iter_unpack("<I2xHQQ", self[".symtab"])
        ]

    def __getitem__(self, section):
        return self.sections[section].data

    def string(self, at):
        return self.data[at : self.data.index(0, at)].decode()

    def symbol(self, name):
        return next(symbol for symbol in self.symbols if symbol.name == name)

    def attributes(self, section, wanted):
        """The value of each record with this id."""
        data, at, values = self[section], 0, []
        while at < len(data):
            form, attribute, size = struct.unpack_from("<BBH", data, at)
            end = at + 4 + (size if form == 4 else 0)
            if attribute == wanted:
                values.append(data[at + (4 if form == 4 else 2) : end])
            at = end
        return values

    def registers(self, kernel):
        counts = [struct.unpack("<II", value) for value in self.attributes(".nv.info", 0x2F)]
        return next(count for symbol, count in counts if self.symbols[symbol].name == kernel)

    def relocations(self):
        """A set of (section, offset, type, symbol, addend), of the sections that are loaded."""
        found = set()
        for name, table in self.sections.items():
            if table.type in (4, 9) and "debug" not in name:
                layout = "<QIIq" if table.type == 4 else "<QII"
                for at, kind, symbol, *addend in struct.iter_unpack(layout, table.data):
                    target = self.names[table.info]
                    found.add((target, at, kind, self.symbols[symbol].name, sum(addend)))
        return found

    def patched(self, section, offset, data):
        at = self.sections[section].offset + offset
        return self.data[:at] + data + self.data[at + len(data) :]


@functools.cache
def list_code(cubin):
    return tool("nvdisasm", "--print-code", cubin)


def disassemble(cubin, kernel):
    """The kernel's instructions according to nvdisasm, with offsets in place of labels."""
    text = list_code(cubin).split(f"\n.text.{kernel}:\n")[1].split("//-----")[0]
    instructions, labels = [], {}
    for line in text.splitlines():
        if label := re.match(f"({LABEL}):", line):
            labels[label[1]] = hex(16 * len(instructions))
        elif instruction := re.match(r"\s+/\*[0-9a-f]+\*/(.*);", line):
            instructions.append(" ".join(instruction[1].split()))
    return [re.sub(LABEL, lambda label: labels[label[0]], line) for line in instructions]
