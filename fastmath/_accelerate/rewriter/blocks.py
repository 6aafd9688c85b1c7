"""Chooses the consecutive statements that become one region."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from .expressions import Reader
from .writing import LONGEST_BLOCK, assignment_of


def is_store(node: ast.stmt, reader: Reader) -> bool:
    """Whether it may write into an array."""
    found = assignment_of(node)
    return bool(found and (isinstance(found[0], ast.Subscript) or reader.may_meet_arrays(node)))


def is_busy(node: ast.stmt, reader: Reader) -> bool:
    """Whether it may compute on arrays."""
    value = getattr(node, "value", None)
    return is_store(node, reader) or reader.has_operation(value) or (value is not None and calls_helper(value, reader))


def calls_helper(node: ast.AST, reader: Reader) -> bool:
    return any(isinstance(x, ast.Call) and reader.is_helper_call(x) for x in ast.walk(node))


def _path_of(node: ast.AST) -> str | None:
    """The dotted name of the array that an expression views."""
    while isinstance(node, ast.Subscript):
        node = node.value
    if isinstance(node, ast.Attribute):
        return (owner := _path_of(node.value)) and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def _may_read(node: ast.stmt, stored: dict[str | None, bool]) -> bool:
    """Whether it needs the elements that earlier stores make. A whole array that was updated can be passed on."""
    nodes = list(ast.walk(node))
    takes_views = any(isinstance(x, (ast.Subscript, ast.Call)) for x in nodes)
    return any((path := _path_of(x)) in stored and path and (takes_views or not stored[path]) for x in nodes)


def pieces_of(statements: Sequence[ast.stmt], reader: Reader) -> Iterator[list[ast.stmt]]:
    """The statements in pieces that are not too long, have a `return` only at their end, and store last."""
    piece: list[ast.stmt] = []
    stored: dict[str | None, bool] = {}
    for node in statements:
        has_ended = len(piece) == LONGEST_BLOCK or (piece and isinstance(piece[-1], ast.Return))
        if has_ended or (stored and _may_read(node, stored)):
            yield piece
            piece, stored = [], {}
        piece.append(node)
        if is_store(node, reader) and (found := assignment_of(node)):
            stored[_path_of(found[0])] = not isinstance(found[0], ast.Subscript)
    if piece:
        yield piece
