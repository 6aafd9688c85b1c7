"""Random programs of exact operations, against their plain selves."""

import random

import numpy as np
import pytest
from support.accelerated import assert_alike, behaviour, namespace_of, outcomes

_ARRAYS, _NUMBERS = "abcde", ("2", "0.5", "-3", "k", "box.k", "len(a)", "np.float32(2)", "a[1]", "True")
_PARTS = ("1:", ":-1")
_HELPERS = """
import sys, types
box = types.SimpleNamespace(k=3, held=None)
def bump(x):
    x += 1
    return x
def peek(name):
    return sys._getframe(1).f_locals[name]
"""


def _expression(draw, depth, part=""):
    def inner():
        return _expression(draw, depth - 1, part)

    def suffix():
        return f"[{draw.choice(_PARTS)}]" if part else ""

    name = draw.choice(_ARRAYS)
    if depth == 0:
        return (
            draw.choices([name, f"{name}[::-1]", f"bump({name})", f"peek('{name}')", "box.held"], [20, 3, 1, 1, 2])[0]
            + suffix()
        )
    forms = [
        lambda: f"({inner()} {draw.choice('+-*')} {inner()})",
        lambda: f"({inner()} {draw.choice(['+', '-', '*', '/', '//', '%'])} {draw.choice(_NUMBERS)})",
        lambda: f"({draw.choice(_NUMBERS)} {draw.choice('+-*')} {inner()})",
        lambda: f"np.where({inner()} {draw.choice(['<', '>=', '!='])} {inner()}, {inner()}, {draw.choice(_NUMBERS)})",
        lambda: f"{draw.choice(['abs', '-', 'np.floor', 'np.square', 'np.copy'])}({inner()})",
        lambda: f"({inner()} - {inner()}.{draw.choice(['max()', 'min(axis=0)', 'argmax()'])})",
        lambda: f"{inner()}.astype(np.{draw.choice(['float32', 'float64'])})",
        lambda: f"np.roll({inner()}, 1)",
        lambda: f"{inner()}[::-1]",
    ]
    return draw.choices(forms, [8, 5, 3, 2, 2, 1, 1, 1, 1])[0]()


def _statements(draw, count, depth):
    lines = []
    for _ in range(count):
        x, y = draw.sample(_ARRAYS, 2)
        value, of_part = _expression(draw, draw.randint(1, 3)), _expression(draw, draw.randint(0, 2), "part")
        simple = [
            f"{x} = {value}",
            f"{x} {draw.choice('+-*')}= {value}",
            f"{x}[{draw.choice(_PARTS)}] {draw.choice(['=', '+='])} {of_part}",
            f"{x}, {y} = {value}, {x}",
            f"box.held {draw.choice(['=', '-='])} {value}",
            f"{x}[{y} > 2] = k",
        ]
        if depth and draw.random() < 0.15:
            head = draw.choice(["for i in range(2):", f"if ({value}).max() > 0:", "with np.errstate(all='ignore'):"])
            lines += [head, *(f"    {line}" for line in _statements(draw, draw.randint(1, 4), depth - 1))]
        else:
            lines.append(draw.choices(simple, [12, 3, 3, 2, 1, 1])[0])
    return lines


def _program(seed):
    draw = random.Random(seed)
    ending = draw.choice(["return a, b, c, d, e, box.held", f"return {_expression(draw, 2)}"])
    body = ["box.held, d, e = a.copy(), a, b + c", *_statements(draw, draw.randint(3, 9), 2), ending]
    return _HELPERS + "def f(a, b, c, k):\n" + "".join(f"    {line}\n" for line in body)


def _run(source, is_accelerated, size):
    random = np.random.default_rng(0)
    arrays = [random.integers(1, 6, size).astype(dtype) for dtype in (np.float64, np.float32, np.float64)]
    return behaviour(namespace_of(source, is_accelerated)["f"], *arrays, 1.5)


@pytest.mark.parametrize("size", [9, 140_000])
@pytest.mark.parametrize("batch", range(4))
def test_a_program_behaves_as_its_plain_self(request, batch, size):
    count = 25 * (40 if request.config.getoption("--long") else 1)
    with outcomes() as seen:
        for seed in range(batch * count, (batch + 1) * count):
            print(source := _program(seed))  # pytest shows it on a failure
            assert_alike(_run(source, True, size), _run(source, False, size))
    assert sum(word == ("fused" if size > 9 else "kernel") for word, _ in seen) > count
