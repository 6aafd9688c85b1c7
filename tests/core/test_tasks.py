"""A function gives a task, which a call runs and `explain` reads."""

import contextlib
import inspect
import pickle
import typing

import numpy as np
import pytest
from support import assert_same_bits

import fastmath as fm
from fastmath._core.tasks import Routed, Task, by_numpy, later

X = np.array([1.0, 4, 9])


def test_a_task_computes_when_it_is_run_and_not_when_it_is_made_or_explained():
    out = np.zeros(3)
    task = later(fm.sqrt, X, out=out, req="add")
    assert task.explain().dtype == np.float64
    assert not out.any()
    assert task.run() is task.run() is out
    assert_same_bits(out, 2 * np.sqrt(X))


@pytest.mark.parametrize("task", [later(fm.sqrt, X), fm.sqrt._task(X)], ids=["later", "planned"])
def test_then_applies_in_order_and_leaves_the_task_and_its_explanation_alone(task):
    longer = task.then(lambda y: y + 1).then(lambda y: y * 2)
    assert_same_bits(longer.run(), (np.sqrt(X) + 1) * 2)
    assert_same_bits(task.run(), np.sqrt(X))
    assert longer.explain() == fm.explain(fm.sqrt, X)


def test_within_holds_for_running_and_for_explaining():
    task = later(fm.sqrt, np.arange(3)).within(lambda: fm.options(default_float="float32"))
    assert task.run().dtype == task.explain().dtype == np.float32


def test_within_sees_an_error_and_leaves_its_context():
    seen = []

    @contextlib.contextmanager
    def watching():
        try:
            yield
        except ZeroDivisionError as error:
            seen.append(error)
            raise

    with pytest.raises(ZeroDivisionError) as raised:
        Task(lambda: 1 / 0, None).within(watching).run()
    assert seen == [raised.value]


def test_what_is_left_to_numpy_says_why_and_passes_every_keyword_on():
    task = by_numpy("it sorts", dict, why=1, function=2)
    assert task.run() == {"why": 1, "function": 2}
    assert (task.explain().backend, task.explain().why) == ("numpy", "it sorts")


def test_a_routed_function_runs_its_task_and_binds_as_a_method():
    class Scale:
        factor = 2.0

        @Routed
        def times(self, x, *, out=None) -> Task:
            return later(fm.multiply, self.factor, x, out=out)

    out = np.empty(3)
    assert Scale().times(X, out=out) is out
    assert_same_bits(out, 2 * X)
    assert_same_bits(Scale.times(Scale(), X), 2 * X)
    assert str(inspect.signature(Scale.times)) == "(self, x, *, out=None)"


def test_a_route_that_gives_no_task_is_an_error():
    with pytest.raises(TypeError, match="Task"):
        Routed(lambda x: x)(X)


@pytest.mark.parametrize("name", ["divmod", "bitwise_not", "logical_and", "nan_to_num", "clip"])
def test_a_namesake_stands_for_numpys_function_and_for_no_other(name):
    ours, numpys = getattr(fm, name), getattr(np, name)
    assert ours is not numpys
    assert {numpys: name}[ours] == {ours: name}[numpys] == name
    assert ours not in (np.sin, np.sort, fm.sin, None)
    assert pickle.loads(pickle.dumps(ours)) is ours


def test_a_function_that_numpy_lacks_differs_from_the_one_that_it_promotes_like():
    assert len({fm.sincos, np.sin}) == 2
    assert fm.sincos != np.sin


@pytest.mark.parametrize("function", [fm.clip, fm.round, fm.minmax, fm.nan_to_num])
def test_introspection_shows_no_task(function):
    assert inspect.unwrap(function) is function
    assert typing.get_type_hints(function)["return"] is typing.Any
