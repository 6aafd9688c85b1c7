import pytest
from support import ENGINES

import fastmath as fm
from fastmath._backends import selection


def pytest_addoption(parser):
    parser.addoption("--huge", action="store_true", help="also run the tests on more than 2^31 elements")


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
