"""What every other package uses: dtypes, options, errors, and how a call reaches another library's array."""

import importlib.util
import sys

# The first compiled module that `import fastmath` needs. A clone's folder hides an installed copy.
if importlib.util.find_spec(f"{__name__}.settings") is None:
    raise ImportError(
        f"the fastmath in {__path__[0].removesuffix('/_core')} has not been built for this Python. "
        "Run `pip install -e .` in the clone, or start Python in another folder to use an installed copy."
    )

VERSION = "0.1.0"


def __getattr__(name: str) -> object:
    """Under `import fastmath as np`, a program that reaches into `np._core` finds this package."""
    if "numpy._core" not in sys.modules:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(sys.modules["numpy._core"], name)
