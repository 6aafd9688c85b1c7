import sys
from pathlib import Path

# For `tools`. It comes last, so that the clone's folder cannot hide an installed fastmath.
sys.path.append(str(Path(__file__).parent.parent))

import numpy as np
import pytest
from support import ENGINES, emulated_cupy, require_program
from support.places import Place, gpu_obstacle

import fastmath as fm
from fastmath._backends import selection


def pytest_addoption(parser):
    parser.addoption("--huge", action="store_true", help="also run the tests on more than 2^31 elements")
    parser.addoption("--long", action="store_true", help="try forty times as many generated bodies and programs")


def pytest_configure(config):
    try:
        from hypothesis import HealthCheck, settings
    except ImportError:
        return
    settings.register_profile(
        "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("huge") and not item.config.getoption("--huge"):
        pytest.skip("needs --huge")


@pytest.fixture(params=ENGINES, ids=str)
def engine(request):
    """Each backend and instruction set in turn. Call through `engine.run`, which checks that it was the one."""
    engine = request.param
    if engine.backend == "mkl" and (obstacle := selection.mkl_obstacle()):
        pytest.skip(obstacle)
    with fm.options(backend=engine.backend, isa=engine.isa):
        yield engine


@pytest.fixture
def mkl():
    if obstacle := selection.mkl_obstacle():
        pytest.skip(obstacle)


_ON_GPU = pytest.param("cupy", marks=pytest.mark.gpu)


def _place(name, monkeypatch):
    if name == "numpy":
        return Place(np)
    if name == "cupy":
        if obstacle := gpu_obstacle():
            pytest.skip(obstacle)
        return Place(sys.modules["cupy"])
    if not gpu_obstacle():
        pytest.skip("there is a real GPU, whose kernels would share the stand-in's caches")
    require_program("g++")
    monkeypatch.setitem(sys.modules, "cupy", emulated_cupy)
    return Place(emulated_cupy)


@pytest.fixture(params=["numpy", "emulated", _ON_GPU])
def place(request, monkeypatch):
    return _place(request.param, monkeypatch)


@pytest.fixture(params=["numpy", _ON_GPU])
def real_place(request, monkeypatch):
    """For tests of more kernels than the stand-in can compile in good time."""
    return _place(request.param, monkeypatch)


@pytest.fixture(params=["emulated", _ON_GPU])
def device(request, monkeypatch):
    return _place(request.param, monkeypatch)


@pytest.fixture(params=[_ON_GPU])
def gpu(request, monkeypatch):
    return _place(request.param, monkeypatch)


@pytest.fixture
def traces(monkeypatch):
    """Has an entry for each time that `fuse` traces a body."""
    from fastmath._fusion import tracing

    seen, trace = [], tracing.trace
    monkeypatch.setattr(tracing, "trace", lambda *arguments: seen.append(1) or trace(*arguments))
    return seen
