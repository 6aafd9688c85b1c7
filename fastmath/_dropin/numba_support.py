"""Numba compiles our namesakes of NumPy's functions as it would those."""

from __future__ import annotations

import sys
from types import ModuleType

from .._core.import_hook import when_imported
from .._core.tasks import NAMESAKES

#: Numba declares NumPy's functions in these modules, which it imports when it first compiles.
_DECLARING_MODULES = ("numba.core.typing.npydecl", "numba.np.arrayobj", "numba.np.arraymath")
_REGISTRIES = {"numba.core.typing.npydecl": "registry", "numba.core.typing.templates": "builtin_registry"}


def share_types(_: ModuleType | None = None) -> None:
    """With the very type of NumPy's function, array expressions are still fused and parallelised."""
    by_identity = {id(ours._namesake): ours for ours in NAMESAKES.values()}
    for module, name in _REGISTRIES.items():
        if registry := getattr(sys.modules.get(module), name, None):
            declared = list(registry.globals)
            shared = {(id(function), id(numba_type)) for function, numba_type in declared}
            for function, numba_type in declared:
                ours = by_identity.get(id(function))
                if ours is not None and (id(ours), id(numba_type)) not in shared:
                    registry.register_global(ours, numba_type)


def install() -> None:
    for name in _DECLARING_MODULES:
        when_imported(name, share_types)
