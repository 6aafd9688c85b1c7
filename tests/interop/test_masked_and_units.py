"""Masked arrays, other subclasses of ndarray, and quantities."""

import numpy as np
import pytest
from support import assert_same_bits
from support.interop import FUNCTIONS, X, Y, apply, centred, expected, kl, on_our_kernels

import fastmath as fm

UNFUSED = [name for name in FUNCTIONS if name != "fused"]


@pytest.mark.parametrize("name", UNFUSED)
def test_a_masked_array_keeps_its_mask(name):
    mask = X > 3
    result = apply(name, np.ma.array(X, mask=mask), Y)
    assert_same_bits(result.mask, mask)
    assert_same_bits(result.compressed(), expected(name)[~mask])


@pytest.mark.parametrize("name", ["log", "sqrt", "arccos", "exp", "divide", "remainder", "power"])
def test_what_is_outside_the_domain_is_masked_as_under_numpy(name):
    x = np.ma.array([1.0, -3, 0, 4], mask=[0, 0, 0, 1], fill_value=7)
    operands = (x, np.ma.array([0.0, 2, 1, 1], mask=[0, 0, 1, 0]))[: getattr(np, name).nin]
    with np.errstate(all="ignore"):
        actual, wanted = getattr(fm, name)(*operands), getattr(np, name)(*operands)
        out = np.ma.zeros(4)
        assert getattr(fm, name)(*operands, out=out) is out
    assert actual.mask.tolist() == wanted.mask.tolist() == out.mask.tolist()
    assert actual.fill_value == wanted.fill_value
    np.testing.assert_allclose(actual.data, wanted.data)
    assert x.mask.tolist() == [0, 0, 0, 1]


def test_masked_scalars_and_choices():
    assert fm.exp(np.ma.masked) is np.ma.masked
    x = np.ma.array([1.26, -2, 3], mask=[0, 0, 1])
    assert fm.where([True, False, False], x, 0).tolist() == [1.26, 0, 0]
    assert fm.where(x > 0, 1, 0).tolist() == [1, 0, None]
    assert fm.round(x, 1, out=x) is x
    assert x.tolist() == [1.3, -2, None]


def test_a_fused_function_masks_at_every_step():
    x = np.ma.array([1.0, -3, 4], mask=[0, 0, 1])
    with np.errstate(invalid="ignore"):
        assert kl(x, 1.0).tolist() == [0, None, None]
    assert centred(x).tolist() == [2, -2, None]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_other_subclasses_come_back_as_under_numpy(tmp_path):
    class Tagged(np.ndarray):
        pass

    mapped = np.memmap(tmp_path / "x", np.float32, "w+", shape=X.shape)
    mapped[:] = X
    for x in (mapped, np.matrix(X), X.view(Tagged), X[0, ...].view(Tagged)):
        assert type(on_our_kernels(fm.log, x)) is type(np.log(x))
        assert type(fm.add(x, Y)) is type(np.add(x, Y))
        assert_same_bits(np.ravel(fm.log(x)), expected("log")[: x.size])
    assert_same_bits(on_our_kernels(kl, mapped, Y), expected("fused"))
    assert fm.log(mapped, out=mapped) is mapped
    assert_same_bits(mapped, expected("log"))


@pytest.fixture(scope="module", params=["pint", "astropy.units"])
def quantity(request):
    """Makes one of a value and a unit's name."""
    library = pytest.importorskip(request.param)
    return library.UnitRegistry().Quantity if request.param == "pint" else library.Quantity


def value_in(q, unit):
    converted = q.to(unit)
    value = converted.magnitude if hasattr(converted, "magnitude") else converted.value
    assert type(value) is np.ndarray or np.isscalar(value)
    return value


def test_a_quantity_runs_on_our_kernels(quantity):
    assert_same_bits(value_in(on_our_kernels(fm.log, quantity(X, "")), ""), expected("log"))
    assert_same_bits(value_in(on_our_kernels(fm.sin, quantity(X, "rad")), ""), fm.sin(X))
    assert_same_bits(value_in(on_our_kernels(fm.sigmoid, quantity(X, "")), ""), expected("sigmoid"))


def test_units_are_converted_and_kept(quantity):
    metres, kilometres = quantity(np.array([-300.0, 400]), "m"), quantity(np.array([0.4, 0.3]), "km")
    for actual, unit, wanted in [
        (fm.add(metres, kilometres), "m", [100, 700]),
        (fm.hypot(metres, kilometres), "m", [500, 500]),
        (fm.multiply(metres, kilometres), "m**2", [-120000, 120000]),
        (fm.sqrt(quantity(4.0, "m**2")), "m", 2),
        (fm.sin(quantity(np.array([30.0]), "deg")), "", [0.5]),
        (fm.relu(metres), "km", [0, 0.4]),
        (fm.leaky_relu(metres, 0.5), "m", [-150, 400]),
        (fm.rsqrt(quantity(np.array([4.0]), "m**2")), "1/m", [0.5]),
        (fm.round(quantity(np.array([0.25]), "km"), 1, ties="away"), "m", [300]),
        (fm.clip(metres, quantity(0.0, "m"), quantity(0.1, "km")), "m", [0, 100]),
        (fm.where(np.array([True, False]), metres, kilometres), "m", [-300, 300]),
        (fm.softsign(quantity(np.array([1000.0]), "m/km")), "", [0.5]),
        (fm.fuse(lambda a, b: fm.sqrt(a * a + b * b).mean())(metres, kilometres), "m", 500),
    ]:
        np.testing.assert_allclose(value_in(actual, unit), wanted)
    assert_same_bits(fm.less(metres, kilometres), [True, False])


@pytest.mark.parametrize("function", [fm.log, fm.sigmoid, fm.gelu, fm.relu6, lambda x: fm.add(x, 1)])
def test_a_length_is_not_a_pure_number(quantity, function):
    with pytest.raises((TypeError, ValueError), match=r"(?i)dimensionless"):
        function(quantity(np.ones(2), "m"))


def test_astropys_subclasses_and_out():
    units = pytest.importorskip("astropy.units")
    magnitude = np.array([1.26]) * units.ABmag
    assert fm.round(magnitude, 1) == 1.3 * units.ABmag
    with pytest.raises(units.UnitTypeError):
        fm.sqrt(magnitude)
    out = np.zeros(1) * units.s
    assert fm.sqrt([4.0] * units.m**2, out=out) is out
    assert fm.relu([1.0] * units.km, out=out, req="add") == 1002 * units.m
