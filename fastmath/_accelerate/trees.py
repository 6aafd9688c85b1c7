"""Builds syntax trees. None is ever changed, so the copies of some code share what they have in common."""

from __future__ import annotations

import ast
import copy
from collections.abc import Callable
from typing import Any, TypeVar

_Node = TypeVar("_Node", bound=ast.AST)


def at(model: ast.AST, node: _Node) -> _Node:
    return ast.copy_location(node, model)


def changed(node: _Node, **fields: Any) -> _Node:
    new = copy.copy(node)
    vars(new).update(fields)
    return new


def with_children(node: _Node, convert: Callable[[Any], ast.AST]) -> _Node:
    """Itself, if `convert` changes none of them."""
    fields: dict[str, Any] = {}
    for name, value in ast.iter_fields(node):
        if name in ("annotation", "returns", "pattern", "type_params"):
            continue
        if type(value) is list:
            new: Any = [convert(x) if isinstance(x, ast.AST) else x for x in value]
        else:
            new = convert(value) if isinstance(value, ast.AST) and value._fields else value
        if new != value:
            fields[name] = new
    return changed(node, **fields) if fields else node


class Constants:
    """The objects that rewritten code holds. The compiler takes none, so a string stands for each until it is done.

    It cannot fold an operator on such a string, and it would warn of a call of one.
    """

    def __init__(self) -> None:
        self.objects: dict[str, object] = {}

    def add(self, x: object) -> str:
        self.objects[key := f"\0fastmath {len(self.objects)}"] = x
        return key


def unary(model: ast.AST, operator: ast.unaryop, key: str) -> ast.expr:
    return at(model, ast.UnaryOp(operator, at(model, ast.Constant(key))))


def is_asleep(model: ast.AST, key: str) -> ast.expr:
    """The plain branch comes first, so that the function's variables keep their order."""
    return at(model, ast.UnaryOp(ast.Not(), unary(model, ast.Invert(), key)))


def call(model: ast.AST, key: str, *arguments: ast.expr) -> ast.expr:
    return at(model, ast.Call(unary(model, ast.USub(), key), list(arguments), []))
