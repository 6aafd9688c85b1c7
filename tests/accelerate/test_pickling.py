"""What cloudpickle and dill send loads without fastmath, and is accelerated again where code is being accelerated."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from support import run_python
from support.accelerated import namespace_of

import fastmath as fm
from fastmath._accelerate import pickling
from fastmath._core.originals import is_rewritten

#: Its exact sum is 1. Added in order, it is 0.
CANCELLING = np.array([1e100, 1, -1e100])
SOURCE = """
    ONE = 1

    def total(x):
        return (x * ONE).sum()

    def make(k):
        def outer(x):
            y = x * k
            inner = lambda v: np.sum(v * ONE)
            return [inner(y) * i for i in (1,) if i in {1, "one"}][0]
        return outer

    class Totals:
        def __call__(self, x):
            return (x[0:3] * 1).sum()

    def recursive(x, n=2):
        return recursive(x * 1, n - 1) if n else total(x)

    functions = total, make(1), Totals(), recursive
"""
WORKER = """
    import pickle, sys, numpy as np
    {}
    for text in sys.argv[1:]:
        print(*[int(f(np.array([1e100, 1, -1e100]))) for f in pickle.loads(bytes.fromhex(text))], end=" ")
"""
WITHOUT_FASTMATH = "sys.modules['fastmath'] = None"
ACCELERATING = "import fastmath._accelerate.linking"


def pickler(name):
    module = pytest.importorskip(name)
    try:
        module.dumps(compile("", "plain.py", "exec"))
    except AttributeError:
        pytest.skip(f"{name} cannot pickle even the plain code of this Python")
    return module


@pytest.fixture(params=["cloudpickle", "dill", "numba.cloudpickle"])
def dumps(request):
    return pickler(request.param).dumps


def functions():
    return namespace_of(SOURCE, True)["functions"]


def requested():
    @fm.accelerate
    def total(x):
        return (lambda: (x * 1).sum())()

    return total


def sums_in_a_worker(beginning, *pickles, **environment):
    return [*map(int, run_python(WORKER.format(beginning), *map(bytes.hex, pickles), **environment).stdout.split())]


@pytest.mark.parametrize(
    ("beginning", "wanted"), [(WITHOUT_FASTMATH, 0), ("", 0), (ACCELERATING, 1)], ids=["absent", "unused", "in use"]
)
def test_a_worker_has_the_bits_of_its_own_code(dumps, beginning, wanted):
    assert sums_in_a_worker(beginning, dumps(functions())) == [wanted] * 4


def test_the_decorator_holds_wherever_fastmath_can_be_imported_and_for_its_function_alone():
    dumps = pytest.importorskip("cloudpickle").dumps
    pickles = dumps([requested()]), dumps(functions()[:1])
    assert sums_in_a_worker("", *pickles) == [1, 0]
    assert sums_in_a_worker(WITHOUT_FASTMATH, *pickles) == [0, 0]
    assert sums_in_a_worker("", *pickles, FASTMATH_DISABLE="1") == [0, 0]


def test_a_worker_sends_on_what_it_was_sent():
    dumps = pytest.importorskip("cloudpickle").dumps
    relay = "import sys, pickle, cloudpickle; sys.stdout.buffer.write(cloudpickle.dumps(pickle.load(sys.stdin.buffer)))"
    done = subprocess.run([sys.executable, "-c", relay], input=dumps([requested()]), capture_output=True, check=True)
    assert sums_in_a_worker("", done.stdout) == [1]
    assert sums_in_a_worker(WITHOUT_FASTMATH, done.stdout) == [0]


def test_another_builds_payload_is_not_opened(dumps, monkeypatch):
    pickled = dumps(functions()[:2])
    assert [f(CANCELLING) for f in pickle.loads(pickled)] == [1, 1]
    monkeypatch.setattr(pickling, "build_hash", lambda: b"another")
    assert [f(CANCELLING) for f in pickle.loads(pickled)] == [0, 0]


def test_pickles_are_the_same_after_calls_and_for_the_same_source(dumps):
    total, outer, *_ = functions()
    before = dumps((total.__code__, outer.__code__))
    for size in 3, 300_000, 3:
        total(np.ones(size)), outer(np.ones(size))
    assert dumps((total.__code__, outer.__code__)) == before
    total, outer, *_ = functions()
    assert dumps((total.__code__, outer.__code__)) == before


def test_dasks_tokens_tell_functions_apart_and_survive_a_round_trip():
    tokenize, dumps = pytest.importorskip("dask.base").tokenize, pytest.importorskip("cloudpickle").dumps
    total, outer, *_ = functions()
    with pytest.importorskip("dask").config.set({"tokenize.ensure-deterministic": True}):
        assert tokenize(total) == tokenize(functions()[0]) != tokenize(outer)
        assert tokenize(pickle.loads(dumps(total))) == tokenize(pickle.loads(dumps(pickle.loads(dumps(total)))))


def test_a_function_that_comes_with_each_task_is_opened_once(dumps):
    pickled = dumps(functions()[0])
    first, second = pickle.loads(pickled), pickle.loads(pickled)
    assert first.__code__ is second.__code__
    assert is_rewritten(first.__code__)


def test_a_traceback_names_the_file_and_line_that_the_plain_code_would(dumps):
    places = []
    for is_accelerated in True, False:
        with pytest.raises(TypeError) as caught:
            pickle.loads(dumps(namespace_of(SOURCE, is_accelerated)["total"]))(None)
        places.append((str(caught.traceback[1].path), caught.traceback[1].lineno))
    assert places[0] == places[1]


@pytest.mark.parametrize("name", ["cloudpickle", "dill"])
@pytest.mark.parametrize("is_first", [True, False], ids=["imported first", "imported later"])
def test_the_order_of_imports_does_not_matter(name, is_first):
    pickler(name)
    program = f"""
        {f"import {name}" if is_first else ""}
        from fastmath._accelerate.caching import code_of_text
        exec(code_of_text(b"total = lambda x: (x * 1).sum()", "example.py"), found := {{}})
        import {name}
        print({name}.dumps([found["total"]]).hex())
    """
    pickled = bytes.fromhex(run_python(program).stdout)
    assert sums_in_a_worker(WITHOUT_FASTMATH, pickled) == [0]
    assert pickle.loads(pickled)[0](CANCELLING) == 1
