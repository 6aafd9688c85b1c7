"""Writes the statements of one scope as the plain data that `listings.py` describes."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..forms import Form
from .expressions import OPERATORS, Reader, constant_of, is_constant, is_spread
from .scopes import FUNCTIONS, Scope, is_mangled

_OPERATORS: dict[type, str] = {
    **OPERATORS,
    **{ast.MatMult: "matmul", ast.Not: "not", ast.Is: "is", ast.IsNot: "is_not", ast.In: "in", ast.NotIn: "not_in"},
}
#: How many operations a call of a helper counts for.
_OF_A_HELPER = 20


class Listed(NamedTuple):
    """The forms of some code, and what can be told of them with no values."""

    form: Any
    variables: frozenset[str] = frozenset()
    operation_count: int = 0
    #: Whether it surely reaches something that only Python can run.
    is_opaque: bool = False
    #: Whether it surely calls something that may be such.
    is_doubtful: bool = False


OPAQUE = Listed(("opaque",), is_opaque=True)


def _joined(form: Any, parts: Sequence[Listed], count: int = 0, maybe: Sequence[Listed] = ()) -> Listed:
    """`parts` surely run, and the others may not."""
    if any(x.is_opaque for x in parts):
        return OPAQUE
    variables = frozenset[str]().union(*(x.variables for x in (*parts, *maybe)))
    count += sum(x.operation_count for x in (*parts, *maybe))
    return Listed(form, variables, count, False, any(x.is_doubtful for x in parts))


def _forms(parts: Iterable[Listed]) -> tuple[Form, ...]:
    return tuple([x.form for x in parts])


class Lister:
    """With no scope, it is for a module's top level. There every name is listed as a variable."""

    def __init__(self, scope: Scope | None, reader: Reader, shows_values: bool = False) -> None:
        """If it `shows_values`, a statement that is an expression prints that."""
        self._scope, self._reader, self._shows_values = scope, reader, shows_values
        self._statements: dict[ast.stmt, Listed] = {}
        #: The new names of the variables of the comprehensions around an expression.
        self._renamed: dict[str, str] = {}

    def block(self, statements: Sequence[ast.stmt]) -> Listed:
        """It keeps its forms even if it is opaque, since a `return` or a `break` may come first."""
        parts = [*map(self.statement, statements)]
        joined = _joined(_forms(parts), [], maybe=parts)
        return joined._replace(is_opaque=any(x.is_opaque for x in parts), is_doubtful=any(x.is_doubtful for x in parts))

    def statement(self, node: ast.stmt) -> Listed:
        if node not in self._statements:
            self._statements[node] = self._new_statement(node)
        return self._statements[node]

    def loop(self, node: ast.For | ast.While) -> Listed:
        """The loop as it is entered at a turn: with no iterable, and with an `else` that only Python runs."""
        body, after = self.block(node.body), (OPAQUE.form,) * bool(node.orelse)
        if isinstance(node, ast.While):
            test = self._value(node.test)
            return _joined(("while", test.form, body.form, after), [test, body], 1)
        target = self._target(node.target)
        return _joined(("for", target.form, OPAQUE.form, body.form, after), [target, body], 1)

    def _new_statement(self, node: ast.stmt) -> Listed:
        match node:
            case ast.Assign(targets, value):
                parts = [self._value(value), *map(self._target, targets)]
                return _joined(("assign", _forms(parts[1:]), parts[0].form), parts)
            case ast.AnnAssign(target, _, value) if self._scope and value:
                return self._new_statement(ast.Assign([target], value))
            case ast.AugAssign(target, op, value) if type(op) is not ast.MatMult:
                old, operand, is_ours = self._target(target), self._value(value), self._reader.may_meet_arrays(node)
                return _joined(("update", old.form, _OPERATORS[type(op)], operand.form, is_ours), [old, operand], 1)
            case ast.Expr(value) | ast.Return(value) if not self._shows_values:
                part = self._value(value)
                return _joined(("evaluate" if type(node) is ast.Expr else "return", part.form), [part])
            case ast.If(test, body, orelse):
                part, branches = self._value(test), [self.block(body), self.block(orelse)]
                return _joined(("if", part.form, *_forms(branches)), [part], 1, branches)
            case ast.Assert(test) if __debug__:
                part = self._value(test)
                return _joined(("if", part.form, (), (OPAQUE.form,)), [part], 1)
            case ast.For(target, iterable, body, orelse):
                parts, after = [self._target(target), self._value(iterable), self.block(body)], self.block(orelse)
                return _joined(("for", *_forms(parts), after.form), parts, 1, [after])
            case ast.While(test, body, orelse):
                parts, after = [self._value(test), self.block(body)], self.block(orelse)
                return _joined(("while", *_forms(parts), after.form), parts, 1, [after])
            case ast.Break() | ast.Continue():
                return Listed((type(node).__name__.lower(),))
            case ast.Pass() | ast.Global() | ast.Nonlocal() | ast.Assert():
                return Listed(("evaluate", ("constant", None)))
        return OPAQUE

    def _target(self, node: ast.expr) -> Listed:
        if isinstance(node, (ast.Tuple, ast.List)):
            parts = [*map(self._target, node.elts)]
            return _joined(("tuple", *_forms(parts)), parts)
        target = self._value(node)
        return OPAQUE if target.form[0] == "cell" else target

    def _name(self, name: str) -> Listed:
        scope = self._scope
        if name in self._renamed:
            return Listed(("variable", self._renamed[name]))
        if is_mangled(name) or name == "__class__":
            return OPAQUE
        if scope is None or name in scope.variables:
            return Listed(("variable", name), frozenset([name]))
        while scope and (scope.is_class or name not in scope.globals):
            if name in scope.type_parameters:
                return OPAQUE
            if name in scope.variables and isinstance(scope.node, FUNCTIONS):
                return Listed(("cell", name), frozenset([name]))
            if name in scope.variables and not scope.is_class:
                return OPAQUE
            scope = scope.outer
        return Listed(("global", name))

    def _values(self, kind: str, nodes: Sequence[ast.expr | None], count: int = 0) -> Listed:
        parts = [*map(self._value, nodes)]
        return _joined((kind, *_forms(parts)), parts, count)

    def _value(self, node: ast.expr | None) -> Listed:
        if not isinstance(node, (ast.Tuple, ast.Slice)) and is_constant(node):
            return Listed(("constant", constant_of(node)))
        match node:
            case ast.Name(name):
                return self._name(name)
            case ast.Compare(left, [ast.In() | ast.NotIn() as op], [ast.Set(items)]) if all(map(is_constant, items)):
                parts = [self._value(left), self._values("tuple", items)]
                return _joined(("operator", f"{_OPERATORS[type(op)]}_set", _forms(parts), False), parts, 1)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return self._operator(node, op, [left, right])
            case ast.UnaryOp(op, operand):
                return self._operator(node, op, [operand])
            case ast.Attribute(owner, name) if not is_mangled(name):
                part = self._value(owner)
                return _joined(("attribute", part.form, name), [part])
            case ast.Subscript(owner, key):
                return self._values("item", [owner, key], 1)
            case ast.Slice(lower, upper, step):
                return self._values("slice", [lower, upper, step])
            case ast.Tuple(elements) | ast.List(elements):
                return self._values(type(node).__name__.lower(), elements)
            case ast.Call() if not is_spread(node):
                return self._call(node)
            case ast.Compare(left, ops, others):
                parts = [*map(self._value, (left, *others))]
                return _joined(("chain", tuple([_OPERATORS[type(x)] for x in ops]), _forms(parts)), parts, len(ops))
            case ast.BoolOp(op, operands):
                parts = [*map(self._value, operands)]
                return _joined((type(op).__name__.lower(), *_forms(parts)), parts[:1], 1, parts[1:])
            case ast.IfExp(test, body, orelse):
                parts = [*map(self._value, (test, body, orelse))]
                return _joined(("choice", *_forms(parts)), parts[:1], 1, parts[1:])
            case ast.ListComp():
                return self._comprehension(node)
        return OPAQUE

    def _operator(self, node: ast.expr, op: ast.AST, operands: Sequence[ast.expr]) -> Listed:
        parts = [*map(self._value, operands)]
        return _joined(("operator", _OPERATORS[type(op)], _forms(parts), self._reader.may_meet_arrays(node)), parts, 1)

    def _call(self, node: ast.Call) -> Listed:
        names, given = self._reader.names, [*node.args, *(x.value for x in node.keywords)]
        own_name = getattr(self._scope and self._scope.node, "name", None)
        is_recursive = isinstance(node.func, ast.Name) and node.func.id == own_name
        if (outlook := names.outlook(node.func)) == "opaque" or is_recursive:
            return OPAQUE
        if len(given) == 1 and isinstance(given[0], ast.GeneratorExp) and outlook == "known":
            element = self._comprehension(given[0])
            arguments = [_joined(("generator", element.form), [element])]
        else:
            arguments = [*map(self._value, given)]
        function, keywords = self._value(node.func), tuple([x.arg for x in node.keywords])
        form = "call", function.form, _forms(arguments), keywords, names.wrapper_of(node.func)
        call = _joined(form, [function, *arguments], 2 if outlook == "known" else _OF_A_HELPER)
        return call._replace(is_doubtful=True) if outlook == "doubtful" else call

    def _comprehension(self, node: ast.ListComp | ast.GeneratorExp) -> Listed:
        outer, parts, clauses = self._renamed, [self._value(node.generators[0].iter)], []
        own = {x.id for each in node.generators for x in ast.walk(each.target) if isinstance(x, ast.Name)}
        self._renamed = outer | {name: f"{name}.{node.lineno}.{node.col_offset}" for name in own}
        for position, each in enumerate(node.generators):
            iterable = OPAQUE if each.is_async else self._value(each.iter) if position else parts[0]
            clauses.append([self._target(each.target), iterable, *map(self._value, each.ifs)])
        element, self._renamed = self._value(node.elt), outer
        inner: Form = ("collect", element.form)
        for target, iterable, *tests in reversed(clauses):
            for test in reversed(tests):
                inner = "if", test.form, (inner,), ()
            inner = "for", target.form, iterable.form, (inner,), ()
        return _joined(("comprehension", inner), [element, *(x for each in clauses for x in each)], 2)
