"""Each entry of the registry names things that exist, and is found again from each of them."""

import importlib
import operator

import numpy as np
import pytest

from fastmath._functions import function_for
from fastmath._ops.identities import function_of_operator, op_of
from fastmath._ops.registry import METHODS, OPERATORS, OPS


def test_each_builder_exists():
    for op in OPS.values():
        if op.build:
            assert callable(getattr(importlib.import_module(f"fastmath._ops.{op.build[0]}"), op.build[1])), op.name


def test_each_function_of_ours_means_its_entry():
    assert [op.name for op in OPS.values() if op.home and op_of(function_for(op)) is not op] == []


@pytest.mark.parametrize(("library", "module"), [("numpy", "numpy"), ("scipy", "scipy.special")])
def test_each_function_of_a_library_means_its_entry(library, module):
    module = pytest.importorskip(module)
    paths = [(op, path) for op in OPS.values() if op.library == library for path in op.paths]
    present = [(op, operator.attrgetter(path)(module)) for op, path in paths if hasattr(module, path.partition(".")[0])]
    assert len(present) > 0.9 * len(paths)
    assert [op.name for op, function in present if op_of(function) is not op] == []


def test_a_users_function_under_numpys_name_means_none(monkeypatch):
    def roll(x, shift):
        return x

    roll.__module__ = "numpy"
    monkeypatch.setattr(np, "roll", roll)
    assert op_of(roll) is None


def test_each_method_is_an_arrays():
    assert [name for name in METHODS if not hasattr(np.ndarray, name)] == []


@pytest.mark.parametrize("method", OPERATORS)
def test_each_operator_is_its_ufunc(method):
    ufunc = getattr(np, OPERATORS[method].name)
    operands = [np.array([7, -3, 2, 0]), np.array([2, 5, 2, 1])][: ufunc.nin]
    np.testing.assert_array_equal(function_of_operator(method)(*operands), ufunc(*operands), strict=True)
