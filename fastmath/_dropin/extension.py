"""What IPython calls for ``%load_ext fastmath`` and ``%unload_ext fastmath``."""

from __future__ import annotations

import contextlib
from typing import Any

from .patch import patch_numpy

_loaded: dict[Any, contextlib.ExitStack] = {}


def load_ipython_extension(shell: Any) -> None:
    from .._accelerate import notebook

    undo = _loaded[shell] = contextlib.ExitStack()
    undo.enter_context(patch_numpy())
    undo.enter_context(notebook.accelerating(shell))


def unload_ipython_extension(shell: Any) -> None:
    _loaded.pop(shell).close()
