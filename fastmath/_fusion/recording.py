"""The graph that a body is recorded in, with what a trace needs beside its nodes."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from .._core import protocol, settings
from .._core.dtypes import is_device_array
from .._core.errors import ErrorLog, Unsupported
from .._core.layouts import Shape
from .._core.options import SCOPED
from .._core.own_numpy import np
from .._core.scalars import is_number
from .._functions.ufunc import UFUNCS
from .._graph import promotion
from .._graph.folding import ErrorState
from .._graph.graph import Pin, needed_for
from .._graph.nodes import Constant, Input, Node
from .._graph.shapes import shapes_of
from .._ops.builder import Builder, Powers, numeric
from .._ops.outcomes import refuse
from .._table import Operation

#: In bytes. Equal arrays of this size are one constant.
_SMALL_ARRAY = 4096
SHAPE = operator.attrgetter("shape")


class Symbol:
    """What a trace knows of a tracer."""

    _trace: Trace
    _node: Node
    #: Whether NumPy would hold it as an array.
    _is_array = False


def _itself(x: Any) -> Any:
    return x


class Trace(Builder):
    """What a function did with its arguments."""

    def __init__(
        self,
        earlier: Trace | None = None,
        *,
        on_device: bool = False,
        is_safe: Callable[[Any], bool] | None = None,
        powers: Powers = "numpy",
    ) -> None:
        """The body may change an array after using it, so the trace keeps a copy of each that is not `is_safe`."""
        super().__init__(earlier, on_device=on_device, powers=powers)
        #: What the body's own work on constants raised. Each call reports it again.
        self.constant_errors = ErrorLog()
        self._shapes: dict[int, Shape] = {}
        #: Why the trace may not give just what the body would.
        self.hazard: str | None = None
        #: NumPy turns a result of no dimensions into a scalar, and CuPy does not.
        self.makes_scalars = not (earlier or on_device)
        self.is_open, self._is_safe = True, is_safe
        self._settings: Any = settings.current().for_plans

    def close(self) -> None:
        super().close()
        self.is_open, self._is_safe, self._settings = False, None, None

    def is_symbol(self, x: Any) -> bool:
        return issubclass(type(x), Symbol)

    def node_of(self, x: Any) -> Node:
        if self.is_symbol(x):
            if x._trace is not self or not self.is_open:
                refuse("a value kept from another call", "return it from the fused function instead")
            return x._node  # type: ignore[no-any-return]
        if isinstance(x, Node):
            return x
        if type(x) in (list, tuple, range) or (isinstance(x, np.ndarray) and protocol.is_ours(x)):
            x = np.asarray(x)
        if not (is_number(x) or type(x) is np.ndarray or is_device_array(x)):
            raise Unsupported(f"the body computes with a {type(x).__name__}")
        return self.constant(x) if is_number(x) else self._constant_array(x)

    def value_of(self, x: Any) -> Any:
        if type(x) in (list, tuple):
            return type(x)(map(self.value_of, x))
        if type(x) is slice:
            return slice(*self.value_of((x.start, x.stop, x.step)))
        return self.pin(self.node_of(x), _itself) if self.is_symbol(x) and x._node.is_scalar else x

    def is_scalar(self, x: Any) -> bool:
        return not x._is_array if self.is_symbol(x) else is_number(x)

    def shape_of(self, node: Node) -> Shape:
        """It pins the shapes of the arguments that the node comes from."""
        leaves = [x for x in needed_for([node]) if isinstance(x, Input) and x.ndim]
        self.pins += [pin for x in leaves if (pin := Pin(x, SHAPE, self._shapes[x.index])) not in self.pins]
        return self.present_shape_of(node)

    def present_shape_of(self, node: Node) -> Shape:
        nodes = needed_for([node])
        known = {x.index: x.value.shape for x in nodes if isinstance(x, Constant) and x.ndim}
        return shapes_of(nodes, known | self._shapes)[node.index]

    def call_on_scalars(self, row: Operation, operands: Sequence[Node]) -> list[Node]:
        return self.in_python(UFUNCS[row.name], row, operands)

    def error_state(self) -> ErrorState:
        """The body runs while `constant_errors` is recording, so any other mode is its own."""
        if self.first:
            return ()
        if np.geterrcall() is not self.constant_errors:
            self.hazard = "it sets a callback for floating-point errors"
        return tuple([item for item in np.geterr().items() if item[1] != "log"])  # type: ignore[misc]

    def argument(self, name: str, x: Any) -> Node:
        node = numeric(self.input(promotion.kind_of(x), getattr(x, "ndim", 0), name, x if is_number(x) else None))
        self._shapes[node.index] = getattr(x, "shape", ())
        return node

    def _constant_array(self, x: Any) -> Node:
        if self._is_safe and self._is_safe(x):
            return numeric(self.add(Constant(x.dtype, x, id(x), False), x))
        is_small = type(x) is np.ndarray and x.nbytes <= _SMALL_ARRAY
        copy, spelling = x.copy("K"), (x.shape, x.strides, x.tobytes()) if is_small else None
        node = numeric(self.add(Constant(x.dtype, copy, spelling, False), copy))
        if x.ndim > 1 and not x.flags.c_contiguous:
            self.copied_strides[node.index] = x.strides
        return node

    def _changed_options(self) -> list[str]:
        """The options of plans that the body has set."""
        now = settings.current().for_plans
        return [] if now is self._settings else [x for x in SCOPED if getattr(now, x) != getattr(self._settings, x)]

    def in_python(self, function: Callable[..., Any], row: Operation | None, operands: Sequence[Node]) -> list[Node]:
        if self._changed_options():
            self.hazard = "it changes the options around a step on scalars"
        return super().in_python(function, row, operands)

    def call(self, row: Operation, operands: Sequence[Node], *arguments: Any, **named: Any) -> list[Node]:
        if changed := [option for option in self._changed_options() if SCOPED[option].decides == "loops"]:
            refuse(f"a change of {changed[0]}", "put `with fm.options(...)` around the call")
        return super().call(row, operands, *arguments, **named)
