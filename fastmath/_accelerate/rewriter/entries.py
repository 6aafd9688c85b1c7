"""Puts the entries of machine code into a tree. Each does nothing until its code is hot and has been compiled.

for x in hot[items]: ...        It takes the turns that it can, and gives Python the item of each other one.
while +hot and test: ...        The same. It is false if it has ended the loop.
if not +hot: statements         Those between the statements of a loop that only Python can run.
if +hot: return -hot            At the start of a function.
"""

from __future__ import annotations

import ast
import itertools
import marshal
from collections.abc import Iterable, Sequence
from typing import Any

from ..listings import Listing
from .expressions import Reader
from .listing import Listed, Lister
from .scopes import Scope
from .trees import Constants, at, changed, unary
from .writing import LONGEST_BLOCK, is_inlinable

#: In operations. Fewer take no longer in Python than it takes to enter machine code.
_LEAST_IN_LOOP, _LEAST_BY_THEMSELVES = 2, 6
_MOST_OPERATIONS = 10 * LONGEST_BLOCK


def _loops_in(statements: Iterable[ast.AST], is_nested: bool = False) -> Iterable[tuple[ast.For | ast.While, bool]]:
    """Those of one scope, and whether each is inside another."""
    for node in statements:
        is_loop = isinstance(node, (ast.For, ast.While))
        if isinstance(node, (ast.For, ast.While)):
            yield node, is_nested
        for field in ("body", "orelse", "finalbody", "handlers", "cases"):
            if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
                yield from _loops_in(getattr(node, field, ()), is_nested or is_loop)


def _head_of(loop: Any) -> ast.expr:
    """It stands for the loop, since all its copies share it."""
    return loop.iter if isinstance(loop, ast.For) else loop.test


class Entries:
    """Those of some statements at a module's top level, and of the functions in them."""

    def __init__(self, top: Sequence[ast.stmt], scopes: Iterable[Scope], reader: Reader, constants: Constants) -> None:
        self._reader, self._constants = reader, constants
        #: The key of each entry, by the head of its loop or by its function.
        self._keys: dict[ast.AST, str] = {}
        #: By the head of a loop: where each stretch of its body starts and stops, and its key.
        self._stretches: dict[ast.AST, list[tuple[int, int, str]]] = {}
        #: The marshalled `Listing` of each function that machine code may inline.
        self.listings: dict[ast.AST, bytes] = {}
        self._add_loops(top, Lister(None, reader, constants.is_interactive), True)
        for scope in (x for x in scopes if isinstance(x.node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda))):
            lister = Lister(scope, reader)
            if not isinstance(scope.node, ast.Lambda):
                self._add_loops(scope.node.body, lister, False)
            if is_inlinable(scope):
                self._add_function(scope.node, lister)

    def _key(self, listing: Listing, listed: Listed, is_nested: bool = False) -> str:
        fields = marshal.dumps(tuple(listing), 2), listing.kind, listed.operation_count, is_nested
        return self._constants.add(("hot", fields))

    def _add_loops(self, statements: Sequence[ast.stmt], lister: Lister, is_top_level: bool) -> None:
        for loop, is_nested in _loops_in(statements):
            listed = lister.loop(loop)
            if _is_worth_it(listed, _LEAST_IN_LOOP):
                listing = Listing(listed.form[0], (listed.form,), (*sorted(listed.variables),), is_top_level)
                self._keys[_head_of(loop)] = self._key(listing, listed, is_nested)
            if listed.is_opaque or listed.is_doubtful:
                self._stretches[_head_of(loop)] = [*self._stretches_of(loop.body, lister, is_top_level)]

    def _stretches_of(self, body: list[ast.stmt], lister: Lister, is_top_level: bool) -> Iterable[tuple[int, int, str]]:
        def is_sure(node: ast.stmt) -> bool:
            listed = lister.statement(node)
            return not (listed.is_opaque or listed.is_doubtful or listed.form[0] in ("break", "continue", "return"))

        stop = 0
        for is_stretch, group in itertools.groupby(body, is_sure):
            start, stop = stop, stop + len([*group])
            if is_stretch and _is_worth_it(listed := lister.block(body[start:stop]), _LEAST_BY_THEMSELVES):
                listing = Listing("block", listed.form, (*sorted(listed.variables),), is_top_level)
                yield start, stop, self._key(listing, listed)

    def _add_function(self, node: Any, lister: Lister) -> None:
        is_lambda, parameters = isinstance(node, ast.Lambda), node.args
        listed = lister.block([ast.Return(node.body)] if is_lambda else node.body)
        if not listed.is_opaque or any(x[0] == "if" for x in listed.form[: listed.form.index(("opaque",))]):
            names = [tuple([x.arg for x in each]) for each in (parameters.posonlyargs, parameters.args)]
            named = tuple([x.arg for x in parameters.kwonlyargs])
            variables = (*sorted(listed.variables),)
            listing = Listing("function", listed.form, variables, False, names[0] + names[1], len(names[0]), named)
            self.listings[node] = marshal.dumps(tuple(listing), 2)
            if not is_lambda and _is_worth_it(listed, _LEAST_BY_THEMSELVES):
                self._keys[node] = self._key(listing, listed)

    def entered(self, old: ast.For | ast.While, new: Any) -> Any:
        """`new` is a copy of the loop."""
        if (key := self._keys.get(head := _head_of(old))) is None:
            return new
        if isinstance(old, ast.For):
            return changed(new, iter=at(head, ast.Subscript(at(head, ast.Constant(key)), new.iter, ast.Load())))
        return changed(new, test=at(head, ast.BoolOp(ast.And(), [unary(head, ast.UAdd(), key), new.test])))

    def with_stretches(self, old: ast.For | ast.While, new: Any) -> Any:
        """`new` has one statement in its body for each of the loop's."""
        body = [*new.body]
        for start, stop, key in reversed(self._stretches.get(_head_of(old), ())):
            is_left = at(body[start], ast.UnaryOp(ast.Not(), unary(body[start], ast.UAdd(), key)))
            body[start:stop] = [at(body[start], ast.If(is_left, body[start:stop], []))]
        return changed(new, body=body)

    def with_prologue(self, old: Any, new: Any) -> Any:
        if (key := self._keys.get(old)) is None:
            return new
        start = int(ast.get_docstring(old, clean=False) is not None)
        first = old.body[start]
        done = at(first, ast.Return(unary(first, ast.USub(), key)))
        prologue = at(first, ast.If(unary(first, ast.UAdd(), key), [done], []))
        return changed(new, body=[*new.body[:start], prologue, *new.body[start:]])


def _is_worth_it(listed: Listed, least: int) -> bool:
    return not listed.is_opaque and least <= listed.operation_count <= _MOST_OPERATIONS
