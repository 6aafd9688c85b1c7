"""Makes the objects that machine code holds, each from a recipe, which is plain data that can be cached."""

from __future__ import annotations

import builtins
import functools
import operator
import types
from typing import Any

from ..._backends import selection
from ..._core.own_numpy import np
from ..._core.settings import Settings
from ..._executor.lowering import Lowering
from ..._functions import function_for, picking
from ..._graph import promotion
from ..._graph.folding import Folding
from ..._graph.loop_graph import graph_of_call
from ..._ops.registry import OPS
from ..._table import FOLDS, OPERATIONS
from .. import written

_HOMES = {
    "builtins": builtins,
    "numpy": np,
    "operator": operator,
    "picking": picking,
    "types": types,
    "written": written,
}


@functools.lru_cache(maxsize=512)
def _kernel(settings: Settings, name: str, given: str, loop: str) -> tuple[Any, int]:
    """The dtypes are given by their codes."""
    graph = graph_of_call(OPERATIONS[name], [*map(np.dtype, given)], [*map(np.dtype, loop)])
    program = Lowering(graph, settings).program()
    return program, program.address_for_machine_code


def _fold(settings: Settings, operation: str, name: str, code: str) -> tuple[Any, int]:
    from .runner import ShortFold

    row, dtype = FOLDS[name], np.dtype(code)
    address, size = selection.select_fold(row, [dtype], False, settings)[1].address, promotion.results_of(row, dtype)[0]
    fold = ShortFold(function_for(OPS[operation]), address, Folding(row).options(False), size.itemsize)
    return fold, fold.address


def made(recipe: tuple[Any, ...], settings: Settings) -> tuple[Any, int]:
    """The object, and an address or 0."""
    from .runner import loop_of

    match recipe:
        case "literal", value:
            return value, 0
        case "named", home, name:
            return getattr(_HOMES[home], name), 0
        case "dtype", code:
            return np.dtype(code), 0
        case "matmul", code:
            return None, loop_of(np.matmul, f"{code}{code}->{code}")
    return (_kernel if recipe[0] == "kernel" else _fold)(settings, *recipe[1:])
