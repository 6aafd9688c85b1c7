"""What IPython calls for ``%load_ext fastmath`` and ``%unload_ext fastmath``."""

from __future__ import annotations

import contextlib
from typing import Any

from .patch import patch_numpy

_loaded: dict[Any, contextlib.ExitStack] = {}


def load_ipython_extension(shell: Any) -> None:
    from .._accelerate import notebook

    _loaded[shell] = notebook.accelerate_shell(shell)
    _loaded[shell].enter_context(patch_numpy())


def unload_ipython_extension(shell: Any) -> None:
    _loaded.pop(shell).close()
