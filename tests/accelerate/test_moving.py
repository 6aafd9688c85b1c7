"""Rolls, masks, indices and `einsum` take the paths that the manual gives them."""

import math

import numpy as np
import pytest
from support import assert_same_bits
from support.accelerated import WAYS, Raised, assert_alike, behaviour, forced, namespace_of, outcomes

import fastmath as fm


def operands(side=400):
    random = np.random.default_rng(0)
    u = random.normal(size=(side, side))
    return u, random.normal(size=side * side), u > 0.2, random.integers(-side, side, side * side)


def check(body, way="tiles", side=400):
    """Returns the words for what was done, and what a caller saw."""
    source = f"def f(u, x, m, i):\n {body}"
    with forced(way), outcomes() as seen:
        found = behaviour(namespace_of(source, True)["f"], *operands(side))
    assert_alike(found, behaviour(namespace_of(source, False)["f"], *operands(side)))
    return {word for word, _ in seen}, found


def in_loop(line):
    """A loop with no arithmetic would be left alone."""
    return f"for _ in 'a':\n  v = x * 2\n  {line}\n"


MADE = [
    *("np.roll(u, (1, -403), (0, 1))", "np.roll(u, 7)", "np.concatenate([u, u[:3]])", "np.stack([x, x], -1)"),
    *("np.hstack([u, u])", "np.vstack([u, u[0]])", "np.dstack([u, u])", "np.column_stack([x, x])"),
    *("np.tile(u, (2, 1))", "np.repeat(x, 3)", "np.take(x, i)", "np.take_along_axis(u, i.reshape(400, 400), 1)"),
    *(f"np.pad(u, (2, 1), '{mode}')" for mode in ("constant", "edge", "wrap", "reflect", "symmetric")),
    *("u[m]", "np.extract(m, u)", "x[i]", "u[i, -1 - i]", "u[i[:500]]"),
]


@pytest.mark.parametrize("made", MADE)
def test_a_formula_reads_through_it(made):
    assert check(f"return {made} * 2 + 1")[0] - {"kernel"} == {"fused"}


@pytest.mark.parametrize("made", MADE)
def test_it_is_ours_as_written(made):
    assert "moved" in check(in_loop(f"r = {made}") + " return r", None)[0]


@pytest.mark.parametrize(
    "line",
    [
        *("u[m] = 3", "u[m] = x[: m.sum()]", "x[i] = x[::-1].copy()", "np.add.at(u, i[:3000], u[0].copy())"),
        *("np.subtract.at(u, (i, i), x)", "np.putmask(u, m, 2.5)", "np.place(u, m, u[m])"),
        "u = np.bincount(i + 400, x)",
    ],
)
def test_a_scatter_is_ours(line):
    assert "moved" in check(in_loop(line) + " return u", None)[0]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("bad", [160_000, -160_001, 2**62, -(2**63)])
@pytest.mark.parametrize(
    "line", ["x[i] = u.ravel() * 2", "x[i] += 1", "np.add.at(x, i, 1.0)", "x[:] = x[i] * 2", "np.take(x, i) + 1"]
)
def test_a_bad_index_raises_before_anything_is_written(line, bad, way):
    _, found = check(f"i[-1] = {bad}\n {in_loop(line)}", way)
    assert type(found.result) is Raised
    assert_same_bits(found.arguments[1], operands()[1])


@pytest.mark.parametrize(
    ("line", "least"),
    [("r = x[i[:{}]]", 400), ("np.add.at(x, i[:{}], 1.0)", 2000), ("np.bincount(i[:{}] + 400)", 16_000)],
)
def test_few_indices_are_left_to_numpy(line, least):
    for count in (least - 1, least):
        assert ("moved" in check(in_loop(line.format(count)), None)[0]) == (count == least)


def einsum(arguments, way, *arrays):
    with forced(way):
        return behaviour(namespace_of(f"def f(a, b): return np.einsum({arguments})", True)["f"], *arrays)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("shape", [(3, 5), (300, 3), (200, 700)])
@pytest.mark.parametrize(
    ("subscripts", "terms"),
    [
        ("ij,ij->i", lambda a, b: a * b),
        ("ij, ij -> j", lambda a, b: (a * b).T),
        ("...j,...j", lambda a, b: a * b),
        ("ij,ij", lambda a, b: (a * b).reshape(1, -1)),
    ],
)
def test_einsum_is_an_exact_sum(subscripts, terms, shape, way):
    a, b = np.random.default_rng(0).normal(size=(2, *shape)) * 10.0 ** np.random.default_rng(1).integers(9, size=shape)
    found = einsum(f"'{subscripts}', a, b", way, a, b).result
    assert np.ravel(found).tolist() == [math.fsum(row) for row in terms(a, b)]
    assert_alike(found, np.einsum(subscripts, a, b), compares_elements=False)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("order", ["CC", "CF", "FF"])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "c16"])
@pytest.mark.parametrize(
    "arguments",
    [
        *("'ij,jk', a, b", "'ij,kj->ki', a, b", "'ij,jk,kl->li', a, b, a", "'ij->j', a", "'ii', a", "'ij->ji', a"),
        *("'ij,ij->i', a, b[:1]", "'ij,ij->i', a, b[:2]", "'ij,ij->k', a, b", "'ij,->', a, 2", "a, [0, 1], [1]"),
        *("'ij,ij->i', a, b, optimize=True", "'ij,ij->j', a[:0], b[:0]", "'ij,ij->i', a * np.inf, b"),
    ],
)
def test_einsum_of_whole_numbers_is_numpys(arguments, dtype, order, way):
    a, b = (np.array(np.random.default_rng(i).integers(1, 9, (12, 12)), dtype, order=x) for i, x in enumerate(order))
    plain = namespace_of(f"def f(a, b): return np.einsum({arguments})", False)["f"]
    assert_alike(einsum(arguments, way, a, b), behaviour(plain, a, b))


@pytest.mark.parametrize("way", WAYS)
def test_a_matrix_product_has_numpys_bits(way):
    a, b = np.random.default_rng(0).normal(size=(2, 200, 200))
    assert_same_bits(einsum("'ij,jk', a, b", way, a, b).result, np.einsum("ij,jk", a, b))


@pytest.mark.parametrize("made", ["x[i]", "np.roll(x, 1)"])
def test_the_profile_counts_a_move_as_ours(made):
    f = namespace_of(f"def f(x, i):\n for _ in range(1000):\n  v = x[:1] * 2\n  r = {made}", True)["f"]
    with fm.options(jit="never"), fm.profile() as profile:
        f(*operands()[1::2])
    assert profile.lines[0].how == "kernel"
