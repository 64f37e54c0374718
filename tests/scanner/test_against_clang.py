"""Seeded programs, on which the scanner must report all that clang finds."""

import itertools
import os
import random
import re
from pathlib import Path

import pytest
from scanner.reference import GRID, GROUPS, TO_IR, UNREADABLE, traits_in

SEEDS = range(int(os.environ.get("TEST_SEEDS", 6)))
DRIVER_MACROS = ["__VENDOR_A__", "cl_vendor_b"]
DRIVERS = [
    [f"-D{name}" for name in itertools.compress(DRIVER_MACROS, defined)]
    for defined in itertools.product([0, 1], repeat=len(DRIVER_MACROS))
]
HARMLESS = ["get_global_id"] * 20
REVEALING = ["get_group_id", "get_num_groups", "get_global_size", "get_global_offset"]
REVEALING += ["get_local_id", "get_local_size"]
COMMON = """
#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define APPLY(f, ...) f(__VA_ARGS__)
#define FIRST(a, ...) a
#define QUOTE(a) #a
#define STRING(a) QUOTE(a)
#define BEGIN {
#define END }
#define FUNCTION(name, value) int name(int x) { return value; }
typedef int number;
"""


class Program:
    """Functions that reach the work-item functions, and each other, by roundabout ways."""

    def __init__(self, seed, conditions):
        self.random = random.Random(seed)
        self.conditions = conditions
        self.callable = HARMLESS + REVEALING
        self.numbers = itertools.count()
        self.options = ["-Iheaders", "-DLEVEL=2"]
        self.headers = {}
        self.kernels = [f"k{n}" for n in range(30)]
        parts = [self.helper() for _ in range(25)] + [self.kernel(k) for k in self.kernels]
        self.source = self.disguise(COMMON + "\n".join(parts))

    def either(self, make):
        condition = self.random.choice(self.conditions)
        return f"\n#if {condition}\n{make()}\n#else\n{make()}\n#endif\n"

    def call(self):
        name, unused = self.random.choices(self.callable, k=2)
        cut = self.random.randrange(1, 5)
        return self.random.choice(
            [
                f"{name}(0)",
                f"({name}(0) /* {unused}(0) */)",
                f"JOIN({name[:cut]}, {name[cut:]})(0)",
                f"APPLY({name}, 0)" if name.startswith("get_") else f"{name}(0)",
                f"FIRST({name}, {unused})(0)",
                f'({name}(0) + sizeof "\\" {unused}(0) //")',
                f"({name}(0) + sizeof QUOTE({unused}(0)) + '\"')",
            ]
        )

    def function(self, name):
        value = self.call()
        heads = [f"int {name}(int x)", f"static number {name}(number x)"]
        heads.append(f"__attribute__((noinline)) int {name}(int x)")
        heads.append(f"typedef int {name}_t; {name}_t ({name})(int x)")
        head = self.random.choice(heads)
        return self.random.choice(
            [
                f"{head} {{ return {value}; }}",
                f"{head} <% int a<:1:> = <% {value} %>; return a<:0:>; %>",
                f"{head} BEGIN if (x) BEGIN x++; END return {value}; END",
                f"FUNCTION({name}, {value})",
                f"{self.either(lambda: self.random.choice(heads) + ' {')} return {value}; }}",
                f"{head} {{ {self.either(lambda: f'if ({self.call()}) {{')} x++; }} return x; }}",
            ]
        )

    def macro(self, name):
        forms = [f"{name}(x) {self.call()}", f"{name} {self.random.choice(self.callable)}"]
        return f"#undef {name}\n#define {self.random.choice(forms)}"

    def helper(self):
        name = f"helper{next(self.numbers)}"
        make = self.random.choice([self.function, self.macro])
        text = self.either(lambda: make(name)) if self.random.random() < 0.3 else make(name)
        place = self.random.randrange(8)
        if place == 0:
            self.options.append(f"-D{name}={self.random.choice(self.callable)}")
            text = ""
        elif place <= 2:
            self.headers[f"{name}.h"] = self.disguise(f"#pragma once\n{text}\n")
            text = f'#include STRING({name}.h)\n#include <{name}.h>\n#include "{name}.h"'
        self.callable = [*self.callable, name]
        return text

    def kernel(self, name):
        head = self.random.choice([name, f"JOIN(k, {name[1:]})"])
        extra = self.random.choice([""] * 8 + ["barrier(1);", "local int t; t = 1; *out = t;"])
        return f"kernel void {head}(global int *out) {{ {extra} *out += {self.call()}; }}"

    def disguise(self, text):
        spliced = "".join(c + "\\\n" * (self.random.random() < 0.01) for c in text)
        return spliced.replace("\n", self.random.choice(["\n", "\r\n"]))

    def scan(self, scan, folder):
        (folder / "headers").mkdir()
        for name, text in self.headers.items():
            (folder / "headers" / name).write_bytes(text.encode())
        return scan(self.source, self.kernels, " ".join(self.options))


@pytest.mark.parametrize("seed", SEEDS)
def test_exact_when_no_driver_has_a_say(run, scan, clang, seed):
    program = Program(seed, ["LEVEL > 1", "defined OTHER", "LEVEL * 2 == 5 || !LEVEL"])
    ours = program.scan(scan, run.folder)
    theirs = traits_in(clang(*TO_IR, *program.options).out)
    assert {
        kernel: traits & (GRID | GROUPS | UNREADABLE) for kernel, traits in ours.items()
    } == theirs


@pytest.mark.parametrize("seed", SEEDS)
def test_covers_every_driver(run, scan, clang, seed):
    conditions = ["defined __VENDOR_A__", "!cl_vendor_b", "__VENDOR_A__ + cl_vendor_b == LEVEL"]
    program = Program(seed, conditions)
    ours = program.scan(scan, run.folder)
    assert any(not traits & GRID for traits in ours.values())
    assert not any(traits & UNREADABLE for traits in ours.values())
    for driver in DRIVERS:
        theirs = traits_in(clang(*TO_IR, *program.options, *driver).out)
        assert theirs.keys() == ours.keys()
        assert [kernel for kernel in ours if theirs[kernel] & ~ours[kernel]] == []


def soup(draw, words, depth=2):
    """Any tokens at all, with balanced parentheses."""
    tokens = []
    for _ in range(draw.randrange(4)):
        tokens.append(draw.choice(words))
        while depth and draw.random() < 0.4:
            arguments = [soup(draw, words, depth - 1) for _ in range(draw.choice([1, 2, 2]))]
            tokens.append(f"({','.join(arguments)})")
    return " ".join(tokens)


def macro_soup(draw, name, words):
    parameters = draw.choice(["", "(a, b)", "(a, b)", "(a, ...)", "(...)"])
    own = re.findall(r"\w", parameters) + ["__VA_ARGS__"] * ("..." in parameters)
    operators = [f"{a} ## {b}" for a in [*own, "get_"] for b in [*own, "group_id"] if own]
    operators += [f"#{a}" for a in own]
    return f"#define {name}{parameters} {soup(draw, words + own * 4 + operators, 1)}\n"


def preprocessed_kernels(clang, source, driver):
    """Leaves out those on whose line clang found an error."""
    done = clang("-E", "-P", "-ferror-limit=0", *driver, check=False)
    lines = source.splitlines()
    faulty = [
        lines[int(n) - 1] for n in re.findall(r"^program.cl:(\d+):\d+: error", done.err, re.M)
    ]
    bodies = dict(re.findall(r"kernel void (\w+)\(\) {(.*?)}", done.out, re.S))
    return {k: body for k, body in bodies.items() if not any(f" {k}(" in line for line in faulty)}


@pytest.mark.parametrize("doubt", [False, True], ids=["exact", "in_doubt"])
@pytest.mark.parametrize("seed", SEEDS)
def test_expands_macros_as_clang_does(scan, clang, seed, doubt):
    draw = random.Random(seed)
    names = list("ABCDEF")
    words = names * 2 + ["get_", "group_id", "get_group_id"]
    source, kernels = "", [f"k{n}" for n in range(300)]
    for number, kernel in enumerate(kernels):
        for name in names if number % 10 == 0 else []:
            source += f"#undef {name}\n{macro_soup(draw, name, words)}"
            if doubt and name in "AB":
                source += f"#ifdef {DRIVER_MACROS[name == 'B']}\n#undef {name}\n"
                source += f"{macro_soup(draw, name, words)}#endif\n"
        source += f"kernel void {kernel}() {{ {soup(draw, words)} }}\n"
    ours = scan(source, kernels)
    for driver in DRIVERS if doubt else [[]]:
        bodies = preprocessed_kernels(clang, source, driver)
        assert len(bodies) > len(kernels) / 4
        for kernel, body in bodies.items():
            code = re.sub(r'"(\\.|[^"\\])*"', " ", body)
            sees_grid = bool(re.search(r"\bget_group_id\b", code))
            assert not ours[kernel] & UNREADABLE
            assert bool(ours[kernel] & GRID) in ({sees_grid, True} if doubt else {sees_grid}), (
                kernel
            )


def expression(draw, depth=3):
    atoms = ["0", "1", "2", "7", "63", "1u", "0x80000000", "0x7fffffffffffffff", "010", "'a'"]
    atoms += ["UNSET", "TWO", "__VENDOR_A__"]
    atoms += ["defined TWO", "defined(UNSET)", "defined(cl_vendor_b)"]
    operators = ["+", "-", "*", "<<", ">>", "<", ">", "<=", ">=", "==", "!="]
    operators += ["&", "|", "^", "&&", "||"]
    if depth == 0:
        return draw.choice(atoms)
    a, b, c = (expression(draw, draw.randrange(depth)) for _ in range(3))
    binary = f"{a} {draw.choice(operators)} {b}"
    return draw.choice(
        [
            binary,
            binary,
            f"({binary})",
            f"{draw.choice('-~!')} {a}",
            f"({a} ? {b} : {c})",
            f"{a} / 3",
            f"{a} % 3",
        ]
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_takes_every_branch_that_clang_takes(scan, clang, seed):
    draw = random.Random(seed)
    source, kernels = "#define TWO 1 + 1\n", []
    for n in range(300):
        condition = expression(draw)
        kernels += [f"yes{n}", f"no{n}"]
        source += f"#if {condition}\nkernel void yes{n}() {{}}\n"
        source += f"#else\nkernel void no{n}() {{}}\n#endif\n"
    seen = {kernel for kernel, traits in scan(source, kernels).items() if not traits & UNREADABLE}
    assert len(seen) < 0.8 * len(kernels)
    for driver in DRIVERS:
        assert preprocessed_kernels(clang, source, driver).keys() - seen == set()


def assumed_undefined(scan, names):
    source = "".join(f"#ifdef {name}\nkernel void k_{name}() {{}}\n#endif\n" for name in names)
    found = scan(source, [f"k_{name}" for name in names])
    return [kernel[2:] for kernel, traits in found.items() if traits & UNREADABLE]


@pytest.mark.parametrize("target", ["spir64", "x86_64-linux-gnu", "nvptx64", "amdgcn-amd-amdhsa"])
def test_expects_every_macro_that_clang_predefines(scan, clang, target):
    scan("", [])
    macros = clang("-E", "-dM", "-cl-std=CL2.0", "-nogpulib", target=target).out
    names = re.findall(r"^#define (\w+)", macros, re.M)
    assert "__OPENCL_C_VERSION__" in names
    assert assumed_undefined(scan, names) == []


def test_expects_every_macro_that_pocl_predefines(scan, clang):
    header = Path("/usr/share/pocl/include/_kernel.h")
    if not header.exists():
        pytest.skip("PoCL's kernel headers are not installed")
    scan(f'#include "{header}"\n', [])
    flags = ["-E", "-dM", "-cl-no-stdinc", "-DPOCL_DEVICE_ADDRESS_BITS=64"]
    macros = clang(*flags, target="x86_64-linux-gnu").out
    names = re.findall(r"^#define (\w+)", macros, re.M)
    assert "sin" in names
    assert assumed_undefined(scan, names) == []
