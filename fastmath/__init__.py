"""NumPy's element-wise math and reductions, several times faster, within 1 ULP. Every other name is NumPy's own."""

from ._core import VERSION as _VERSION
from ._dropin import deferral as _deferral

__version__ = _VERSION


def _load() -> None:
    from ._public import export

    export(globals())


_deferral.load_package(globals(), _load)
