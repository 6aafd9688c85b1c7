import pytest

from fastmath._backends import jit


@pytest.fixture(autouse=True)
def _needs_llvmlite():
    if not jit.is_installed():
        pytest.skip("needs llvmlite")
