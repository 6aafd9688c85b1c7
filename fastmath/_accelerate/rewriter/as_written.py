"""The tree of some code as it was written, but for a look at each operation whose bits may be ours."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from .entries import Entries
from .expressions import OPERATORS, Reader, line_of_call
from .trees import Constants, at, call, changed, with_children

#: Any other operator has NumPy's bits.
_OPERATORS = ("mul", "truediv", "pow")


class AsWritten:
    """Converts the nodes of one statement."""

    def __init__(self, reader: Reader, constants: Constants, entries: Entries) -> None:
        self._reader, self._constants, self._entries = reader, constants, entries
        self._plain: dict[ast.AST, Any] = {}

    def _call(self, model: ast.AST, name: str, *arguments: ast.expr) -> ast.expr:
        return call(model, self._constants.add(("function", name)), *arguments)

    def indexed(self, old: Any, new: Any) -> Any:
        """`new` is the node as written. We make its item, if it is a subscript that may have a mask or indices."""
        if not (isinstance(old, ast.Subscript) and self._reader.may_pick(old)) or isinstance(old.ctx, ast.Del):
            return new
        return changed(new, value=self._call(old.value, "indexing", new.value))

    def plain(self, node: Any) -> Any:
        """The node with no region anywhere in it."""
        if node not in self._plain:
            new = self.around(node, self.plain)
            is_loop = isinstance(node, (ast.For, ast.While))
            self._plain[node] = self._entries.with_stretches(node, new) if is_loop else new
        return self._plain[node]

    def around(self, node: Any, convert: Callable[[Any], ast.AST]) -> Any:
        """The node itself as written, with each child converted."""
        new = with_children(node, convert)
        if isinstance(node, (ast.For, ast.While)):
            return self._entries.entered(node, new)
        if isinstance(node, ast.Call) and (wrapper := self._reader.names.wrapper_of(node.func)):
            may_be_many = wrapper == "drawing" and (node.args or node.keywords)
            wrapper = "drawing_many" if may_be_many else wrapper
            return _placed_as_method(changed(new, func=self._call(node.func, wrapper, new.func)), node)
        if not isinstance(node, (ast.BinOp, ast.AugAssign)) or not self._reader.may_meet_arrays(node):
            return new
        if (name := OPERATORS[type(node.op)]) not in _OPERATORS:
            return new
        if isinstance(node, ast.BinOp):
            return self._call(node, name, new.left, new.right)
        if isinstance(new.target, ast.Name):
            result = self._call(node, f"i{name}", changed(new.target, ctx=ast.Load()), new.value)
            return at(node, ast.Assign([new.target], result))
        owner = self._call(new.target.value, "updating", new.target.value)
        return changed(new, target=changed(new.target, value=owner))


def _placed_as_method(new: ast.Call, old: ast.Call) -> ast.Call:
    if (line := line_of_call(old)) == old.lineno:
        return new
    return changed(new, lineno=line, col_offset=max((old.func.end_col_offset or 0) - len(old.func.attr), 0))  # type: ignore[attr-defined]
