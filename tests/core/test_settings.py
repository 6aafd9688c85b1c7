"""An option is declared once, and reaches everything that depends on it from there."""

import inspect
import os
import pickle

import numpy as np
import pytest
from support import assert_same_bits, run_python

import fastmath as fm
from fastmath._backends import simd
from fastmath._core import settings
from fastmath._core.options import OPTIONS, SCOPED
from fastmath._functions.options import read_environment

SQUARES = np.arange(1, 5) ** 2
MANY_INTEGERS = np.broadcast_to(1, 1 << 40)

#: For each option of a block: the field of an explanation that shows it, and two values with what they show there.
SIGNS = {
    "backend": ("backend", {"generic": "generic", "simd": "simd"}),
    "isa": ("isa", {"scalar": "scalar", None: simd.available()[0]}),
    "threads": ("threads", {3: 3, 5: 5}),
    "default_float": ("dtype", {"float32": np.float32, "float64": np.float64}),
    "float32_accuracy": (None, {"correct": None, "1ulp": None}),  # see tests/kernels/test_float32_accuracy.py
    "jit": (None, {"never": None, "always": None}),  # which only tests/fusion/test_compiling.py can see
}
every_option = pytest.mark.parametrize("name", SCOPED)
every_shown_option = pytest.mark.parametrize("name", [name for name in SCOPED if SIGNS[name][0]])


@pytest.fixture(autouse=True)
def process_options():
    fm.set_options(backend="simd", isa=None)
    yield
    fm.set_options(default_float="float64", float32_accuracy="1ulp", jit="auto")
    read_environment(os.environ)


def other_than_default(name):
    return next(iter(SIGNS[name][1]))


def test_signatures_and_docstrings_follow_from_the_declarations():
    for function, declared in ((fm.options, SCOPED), (fm.set_options, OPTIONS)):
        assert list(inspect.signature(function).parameters) == list(declared)
        for option in OPTIONS.values():
            assert (f"\n{option.name} : " in function.__doc__) == (option.name in declared)


def test_a_block_cannot_change_what_belongs_to_the_process():
    with pytest.raises(TypeError, match="buffer_pool_mib"):
        fm.options(buffer_pool_mib=1)


@every_shown_option
@pytest.mark.parametrize(
    "function",
    [fm.log, fm.fuse(lambda x: fm.log(x)), fm.fuse(lambda x: fm.log(x) + fm.sqrt(x))],
    ids=["call", "one step", "three steps"],
)
def test_an_option_reaches_plans_and_traces_that_were_made_under_another_value(name, function):
    field, shown = SIGNS[name]
    for value in [*shown] * 2:
        with fm.options(**{name: value}):
            assert getattr(fm.explain(function, MANY_INTEGERS), field) == shown[value]


@every_option
def test_a_body_is_traced_again_only_for_an_option_that_changes_plans(name):
    fused = fm.fuse(lambda x: fm.sqrt(x))
    traces = []
    for value in [*SIGNS[name][1]] * 2:
        with fm.options(**{name: value}):
            traces.append(fused._prepare((SQUARES,))[0])
    assert traces[:2] == traces[2:]
    assert (traces[0] is not traces[1]) == SCOPED[name].changes_plans


@every_shown_option
def test_an_option_survives_in_a_pickled_block(name):
    field, shown = SIGNS[name]
    for value in shown:
        with pickle.loads(pickle.dumps(fm.options(**{name: value}))):
            assert getattr(fm.explain(fm.log, MANY_INTEGERS), field) == shown[value]


class Witness(np.ndarray):
    """Its negative is the options in force."""

    def __array_ufunc__(self, *arguments, **keywords):
        return np.array([settings.current().as_dict()])


@every_option
def test_an_option_reaches_a_pickled_dask_task(name):
    da = pytest.importorskip("dask.array")
    x = da.from_array(np.ones(1).view(Witness), asarray=False, meta=np.empty(0))
    for value in SIGNS[name][1]:
        with fm.options(**{name: value}):
            lazy = fm.negative(x)
        with fm.options(**{each: other_than_default(each) for each in SCOPED}):
            assert pickle.loads(pickle.dumps(lazy)).compute(scheduler="synchronous")[0][name] == value


def test_a_pickled_fused_function_takes_the_options_of_its_caller():
    fused = fm.fuse(fm.sqrt)
    with fm.options(default_float="float32"):
        assert_same_bits(fused(SQUARES), np.sqrt(SQUARES, dtype=np.float32))
        pickled = pickle.dumps(fused)
    assert_same_bits(pickle.loads(pickled)(SQUARES), np.sqrt(SQUARES))


def test_each_variable_reaches_a_new_process():
    named = {name: other_than_default(name) for name, option in SCOPED.items() if option.variable}
    code = """
        import numpy as np, fastmath as fm
        from fastmath._core import settings

        print(settings.current().as_dict() | {"threads": fm.explain(fm.log, np.broadcast_to(1.0, 1 << 40)).threads})
    """
    printed = run_python(code, **{SCOPED[name].variable: str(value) for name, value in named.items()}).stdout
    assert printed.strip() == str(settings.DEFAULTS.as_dict() | named)


def test_equal_settings_are_one_object_however_they_came_about():
    with fm.options(isa="scalar"), fm.options(default_float=np.float32):
        nested = settings.current()
    with fm.options(default_float="float32", isa="scalar"):
        assert settings.current() is nested
    assert settings.current() is not nested
    fm.set_options(default_float="float32", isa="scalar")
    assert settings.current() is nested


@every_option
def test_settings_share_plans_unless_the_option_changes_them(name):
    changed = settings.DEFAULTS.changed({name: other_than_default(name)})
    assert getattr(changed, name) == other_than_default(name)
    assert (changed.for_plans is not settings.DEFAULTS) == (name != "threads")
    assert changed.changed({name: SCOPED[name].default}) is settings.DEFAULTS


def test_settings_cannot_be_changed_from_outside():
    settings.DEFAULTS.as_dict()["backend"] = "generic"
    with pytest.raises(AttributeError):
        settings.DEFAULTS.backend = "generic"
    assert settings.DEFAULTS.backend == "auto"
