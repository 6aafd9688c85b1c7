"""Writes expressions and statements as the plain data that `forms.py` describes."""

from __future__ import annotations

import ast
import marshal
from collections.abc import Sequence
from typing import Any

from ..forms import Block, Body, Form
from .expressions import OPERATORS, Reader, constant_of, is_constant, kind_of_test, line_of_call, operator_of, tested_in
from .scopes import Place, Scope, is_mangled

OPAQUE: Form = ("opaque",)
#: In statements.
LONGEST_BLOCK = 400
_SUSPENDING = (ast.Yield, ast.YieldFrom, ast.Await)


def target_of(node: ast.expr) -> Any:
    """A name or a tuple of targets. None if it is anything else."""
    if isinstance(node, ast.Name):
        return node.id
    targets = tuple(map(target_of, node.elts)) if isinstance(node, (ast.Tuple, ast.List)) else (None,)
    return None if None in targets else targets


def assignment_of(node: ast.stmt) -> tuple[ast.expr, ast.expr] | None:
    """The one target and the value of an assignment or an update."""
    if isinstance(node, (ast.AnnAssign, ast.AugAssign)) and node.value:
        return node.target, node.value
    return (node.targets[0], node.value) if isinstance(node, ast.Assign) and len(node.targets) == 1 else None


def is_simple(node: ast.stmt, reader: Reader) -> bool:
    """Whether it is an assignment, a store, an update or a `return` that has no opaque part."""
    if isinstance(node, ast.Return):
        return not reader.has_opaque(node.value)
    if (found := assignment_of(node)) is None or reader.has_opaque(found[1]):
        return False
    if isinstance(node, ast.AugAssign):
        return operator_of(node) is not None and not reader.has_opaque(node.target)
    if isinstance(found[0], ast.Subscript):
        is_computed = isinstance(found[1], ast.Name) or reader.is_operation(found[1]) or reader.is_helper_call(found[1])
        return is_computed and not reader.has_opaque(found[0])
    return target_of(found[0]) is not None


class Writer:
    """Writes one region."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._statements: list[Form] = []
        #: The variables and the parts that Python computes, by the names of the region's parameters.
        self.arguments: dict[str, ast.expr] = {}
        #: The variables that it has assigned, in order.
        self.assigned: dict[str, None] = {}
        self.operator_count = self.call_count = self.helper_count = 0
        self._has_store = False

    @property
    def computed(self) -> list[ast.expr]:
        return [x for name, x in self.arguments.items() if not name.isidentifier()]

    def region(self, results: Sequence[str], exposed: Sequence[str] = (), last_line: int = 0) -> tuple[Any, ...]:
        """The arguments of a `Region`."""
        unnamed = [name for name, x in self.arguments.items() if isinstance(x, (ast.Call, ast.BinOp, ast.UnaryOp))]
        count = self.operator_count + self.call_count + 2 * self.helper_count
        # The checks before a store take as long as fusing it with one operator saves.
        is_slight = count < 2 or (self._has_store and count == self.operator_count == 2 and not last_line)
        fields = *map(tuple, (self.arguments, self._statements, results, exposed, unnamed)), count, is_slight, last_line
        computed = [position for position, name in enumerate(self.arguments) if not name.isidentifier()]
        return marshal.dumps(tuple(Block(*fields))), tuple(computed)  # type: ignore[arg-type]

    # Expressions

    def _computed(self, node: ast.expr) -> Form:
        self.arguments[name := str(len(self.arguments))] = node
        return "variable", name

    def _name(self, node: ast.Name) -> Form:
        place = "variable" if node.id in self.assigned else self._reader.places.get(node, "variable")
        if place != "variable":
            return ("cell", node.id) if place == "cell" else ("global", node.id, place == "top")
        if node.id not in self.assigned:
            self.arguments.setdefault(node.id, node)
        return "variable", node.id

    def _in_order(self, nodes: Sequence[ast.expr | None]) -> tuple[Form, ...]:
        last_opaque = max((i for i, x in enumerate(nodes) if self._reader.has_opaque(x)), default=0)
        return tuple(
            self._computed(x) if i < last_opaque and x and not is_constant(x) else self.value(x)
            for i, x in enumerate(nodes)
        )

    def value(self, node: ast.expr | None) -> Form:
        if node is None or ((parts := self._reader.parts(node)) == () and not isinstance(node, ast.Name)):
            return "constant", constant_of(node)
        if parts is None:
            return self._computed(node)
        if isinstance(node, ast.Name):
            return self._name(node)
        if isinstance(node, ast.IfExp):
            return "choice", self.test(node.test), self.value(node.body), self.value(node.orelse)
        if isinstance(node, ast.BoolOp):
            return "first", isinstance(node.op, ast.Or), *map(self.value, node.values)
        forms, is_operation = self._in_order(parts), self._reader.is_operation(node)
        if operator := operator_of(node):
            self.operator_count += is_operation
            return "operator", operator[0], forms, (node.lineno, is_operation)
        if isinstance(node, ast.Call):
            self.call_count += is_operation + self._reader.names.may_be_composite(node.func)
            self.helper_count += self._reader.is_helper_call(node)
            return "call", forms[0], forms[1:], tuple(x.arg for x in node.keywords), (line_of_call(node), is_operation)
        if isinstance(node, ast.Attribute):
            return "attribute", *forms, node.attr
        return ("item" if isinstance(node, ast.Subscript) else type(node).__name__.lower()), *forms

    def test(self, node: ast.expr) -> Form:
        if isinstance(node, ast.BoolOp):
            return type(node.op).__name__.lower(), *map(self.test, node.values)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return "not", self.test(node.operand)
        if isinstance(node, ast.Compare) and (kind := kind_of_test(node)):
            form = kind, self.value(node.left), constant_of(node.comparators[0])
            return form if isinstance(node.ops[0], (ast.Is, ast.Eq)) else ("not", form)
        return self.value(node)

    # Statements

    def give(self, node: ast.expr) -> None:
        self._statements.append(("return", self.value(node)))

    def release(self, node: ast.Name, place: Place) -> None:
        """The variable's old value may go here."""
        if node.id not in self.assigned:
            old = self._name(node) if place == "variable" else ("global", node.id, place == "top")
            self._statements.append(("release", old))

    def add(self, node: ast.stmt) -> None:
        self._statements.append(self.statement(node))

    def statement(self, node: ast.stmt) -> Form:
        """The form of one that `is_simple`."""
        if (found := assignment_of(node)) is None:
            return "return", self.value(node.value)  # type: ignore[attr-defined]
        target, value = found
        if isinstance(node, ast.AugAssign):
            is_operation, old = self._reader.may_meet_arrays(node), self.value(target)
            form = "update", old, OPERATORS[type(node.op)], self.value(value), (node.lineno, is_operation)
        elif isinstance(target, ast.Subscript):
            is_operation, form = True, ("store", self.value(value), self.value(target.value), self.value(target.slice))  # type: ignore[assignment]
        else:
            is_operation, form = False, ("assign", target_of(target), self.value(value))  # type: ignore[assignment]
        self.operator_count += is_operation
        self._has_store |= is_operation
        self.assigned |= dict.fromkeys(x.id for x in names_bound_by(node))
        return form


def names_bound_by(node: ast.stmt) -> list[ast.Name]:
    """Those of a statement that `is_simple`, in order."""

    def names(x: ast.expr) -> list[ast.Name]:
        return [x] if isinstance(x, ast.Name) else [name for each in getattr(x, "elts", ()) for name in names(each)]

    return names(found[0]) if (found := assignment_of(node)) else []


class _BodyWriter(Writer):
    """Writes a helper. Python computes no part of one, so a region ends if it reaches what is opaque."""

    def test(self, node: ast.expr) -> Form:
        """Only the parts of it that are reached need not be opaque."""
        is_joined = isinstance(node, ast.BoolOp) or isinstance(getattr(node, "op", None), ast.Not)
        return OPAQUE if not is_joined and any(map(self._reader.has_opaque, tested_in(node))) else super().test(node)

    def block(self, statements: Sequence[ast.stmt]) -> tuple[Form, ...]:
        forms = []
        for node in statements:
            if isinstance(node, ast.If):
                forms.append(("if", self.test(node.test), self.block(node.body), self.block(node.orelse)))
            elif isinstance(node, ast.Assert):
                forms.append(("if", self.test(node.test), (), (OPAQUE,)))
            elif not (isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and is_constant(node.value))):
                forms.append(self.statement(node) if is_simple(node, self._reader) else OPAQUE)
        return tuple(forms)


def is_inlinable(scope: Scope) -> bool:
    """Whether a call of the function only binds its parameters, and runs its statements."""
    node = scope.node
    if isinstance(node, ast.AsyncFunctionDef) or node.args.vararg or node.args.kwarg:
        return False
    if any(isinstance(x, _SUSPENDING) for x in scope.nodes) or any(map(is_mangled, scope.parameters)):
        return False
    return sum(isinstance(x, ast.stmt) for x in scope.nodes) <= LONGEST_BLOCK


def body_of(scope: Scope, reader: Reader) -> bytes | None:
    """A function's marshalled `Body`, or None if no call of it could be inlined."""
    node, parameters = scope.node, scope.node.args
    statements = [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body
    if scope.declared or not is_inlinable(scope):
        return None
    places: dict[ast.Name, Place] = {
        x: "variable" if x.id in scope.variables else "global" if reader.places.get(x) == "global" else "cell"
        for x in scope.nodes
        if isinstance(x, ast.Name) and (x.id in scope.variables or not is_mangled(x.id))
    }
    forms = _BodyWriter(reader.inlining(places)).block(statements)
    if next((x for x in forms if x == OPAQUE or x[0] == "if"), None) == OPAQUE:
        return None
    positional, named = (
        tuple(x.arg for x in each) for each in (parameters.posonlyargs + parameters.args, parameters.kwonlyargs)
    )
    return marshal.dumps(tuple(Body(positional, len(parameters.posonlyargs), named, forms)))
