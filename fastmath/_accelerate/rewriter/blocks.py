"""Chooses the consecutive statements that become one region."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from .expressions import Reader, constant_of, is_constant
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


def _are_same_or_apart(a: ast.AST, b: ast.AST) -> bool:
    """Whether they are one view with a constant key, or plainly two rows or two columns."""
    if not (isinstance(a, ast.Subscript) and isinstance(b, ast.Subscript)) or isinstance(a.value, ast.Subscript):
        return False
    keys = [x.slice.elts if isinstance(x.slice, ast.Tuple) else [x.slice] for x in (a, b)]
    if isinstance(b.value, ast.Subscript) or len(keys[0]) != len(keys[1]) or not keys[0]:
        return False
    ends = [[constant_of(key[end]) for key in keys] for end in (0, -1)]
    are_apart = any(type(i) is type(j) is int and i != j and i * j >= 0 for i, j in ends)
    return are_apart or (is_constant(a.slice) and ast.dump(a.slice) == ast.dump(b.slice))


def _uses_in(node: ast.AST) -> Iterator[ast.AST]:
    """Each of its nodes, but for the arrays that are subscripted."""
    yield node
    for child in ast.iter_child_nodes(node):
        uses = _uses_in(child)
        if isinstance(node, ast.Subscript) and child is node.value and not isinstance(child, ast.Subscript):
            next(uses)
        yield from uses


def _may_read(node: ast.stmt, stored: dict[str | None, list[ast.expr]]) -> bool:
    """Whether it needs the elements that earlier stores make. What one has stored can be passed on, if only whole."""
    uses = [*_uses_in(node)]
    takes_views = any(isinstance(x, (ast.Subscript, ast.Call)) for x in uses)
    return any(
        not _are_same_or_apart(x, target) if isinstance(target, ast.Subscript) else takes_views
        for x in uses
        if (path := _path_of(x))
        for target in stored.get(path, ())
    )


def pieces_of(statements: Sequence[ast.stmt], reader: Reader) -> Iterator[list[ast.stmt]]:
    """The statements in pieces that are not too long, have a `return` only at their end, and store last."""
    piece: list[ast.stmt] = []
    stored: dict[str | None, list[ast.expr]] = {}
    for node in statements:
        has_ended = len(piece) == LONGEST_BLOCK or (piece and isinstance(piece[-1], ast.Return))
        if has_ended or (stored and _may_read(node, stored)):
            yield piece
            piece, stored = [], {}
        piece.append(node)
        if is_store(node, reader) and (found := assignment_of(node)):
            stored.setdefault(_path_of(found[0]), []).append(found[0])
    if piece:
        yield piece
