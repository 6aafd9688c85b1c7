import pytest
from support.accelerated import assert_alike, behaviour, namespace_of, outcomes

import fastmath as fm


@pytest.fixture(params=[1, 2, 5], ids="{} threads".format)
def threads(request):
    with fm.options(threads=request.param, jit="never"):
        yield request.param


@pytest.fixture
def is_shared():
    """Compares an accelerated body with the plain one, each on its own `make()`. Returns whether ours served it."""

    def check(parameters, body, make):
        source = f"def f({parameters}):\n {body}"
        with outcomes() as seen:
            found = behaviour(namespace_of(source, True)["f"], *make())
        assert_alike(found, behaviour(namespace_of(source, False)["f"], *make()))
        return ("shared", None) in seen

    return check
