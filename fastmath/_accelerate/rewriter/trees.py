"""Builds syntax trees. None is ever changed, so the copies of some code share what they have in common."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ..linking import Symbol

_Node = TypeVar("_Node", bound=ast.AST)
#: Fields whose code Python may keep as text, or evaluate later or never.
_LEFT_ALONE = ("annotation", "returns", "pattern", "type_params")


def at(model: ast.AST, node: _Node) -> _Node:
    return ast.copy_location(node, model)


def changed(node: _Node, **fields: Any) -> _Node:
    new = type(node).__new__(type(node))
    vars(new).update(vars(node), **fields)
    return new


def with_children(node: _Node, convert: Callable[[Any], ast.AST]) -> _Node:
    """The node with each child converted. It is the node itself if none changes."""
    fields: dict[str, Any] = {}
    for name, value in ast.iter_fields(node) if type(node).__name__ != "TypeAlias" else ():
        if name in _LEFT_ALONE:
            continue
        if type(value) is list:
            new: Any = [convert(x) if isinstance(x, ast.AST) else x for x in value]
        else:
            new = convert(value) if isinstance(value, ast.AST) and value._fields else value
        if new is not value and new != value:
            fields[name] = new
    return changed(node, **fields) if fields else node


class Constants:
    """The objects that rewritten code holds. The compiler takes none, so a string stands for each until it is done."""

    def __init__(self, is_interactive: bool) -> None:
        self.is_interactive = is_interactive
        self.symbols: dict[str, Symbol] = {}
        #: By a function's name and first line, its marshalled `Body` and `Listing`, or None for each that it lacks.
        #: It is empty if the function has a twin.
        self.bodies: dict[tuple[str, int], tuple[bytes | None, ...]] = {}

    def add(self, symbol: Symbol) -> str:
        """The string for a new region or counter, or for a function, which all its callers share."""
        key = f"\0fastmath {symbol[1] if symbol[0] == 'function' else len(self.symbols)}"
        self.symbols[key] = symbol
        return key


def unary(model: ast.AST, operator: ast.unaryop, key: str) -> ast.expr:
    """The compiler cannot fold it, since a string has no such operator."""
    return at(model, ast.UnaryOp(operator, at(model, ast.Constant(key))))


def is_resting(model: ast.AST, key: str) -> ast.expr:
    """The test of a counter. The plain branch comes first, so that the function's variables keep their order."""
    return at(model, ast.UnaryOp(ast.Not(), unary(model, ast.Invert(), key)))


def call(model: ast.AST, key: str, *arguments: ast.expr) -> ast.expr:
    """A call of a constant. The compiler would warn of that, but not of a choice, which it then folds."""
    function = at(model, ast.IfExp(*(at(model, ast.Constant(x)) for x in (True, key, key))))
    return at(model, ast.Call(function, list(arguments), []))


def call_of_counter(model: ast.AST, key: str, *arguments: ast.expr) -> ast.expr:
    return at(model, ast.Call(unary(model, ast.USub(), key), list(arguments), []))


def subscript(model: ast.AST, key: str, arguments: Sequence[ast.expr]) -> ast.expr:
    """A region's attempt."""
    return at(model, ast.Subscript(at(model, ast.Constant(key)), tuple_of(model, *arguments), ast.Load()))


def item(model: ast.AST, parts: ast.expr, index: int) -> ast.expr:
    return at(model, ast.Subscript(parts, at(model, ast.Constant(index)), ast.Load()))


def tuple_of(model: ast.AST, *parts: ast.expr) -> ast.expr:
    return at(model, ast.Tuple(list(parts), ast.Load()))
