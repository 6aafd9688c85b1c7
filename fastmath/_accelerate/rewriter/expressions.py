"""Turns expressions into the steps of a site.

A site evaluates names, attributes, items, operators and the calls that it may know. Anything else is *opaque*: Python
evaluates it, as an argument of the site. So that nothing moves across such code, all that precedes it is one too.
"""

from __future__ import annotations

import ast
import pickle
from collections.abc import Container, Mapping, Sequence
from typing import Any

from ..recipes import Instruction, Kind, Recipe
from .scopes import Place, is_mangled
from .spellings import Names

OPERATORS: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod"},
    **{ast.Pow: "pow", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor", ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"},
    **{ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"},
}
_NO_NUMBERS = (ast.JoinedStr, ast.List, ast.ListComp, ast.Tuple, ast.Set, ast.Dict)
_VARIES = object()


def constant_of(node: ast.expr | None) -> Any:
    """Its value, or `_VARIES`."""
    if node is None or isinstance(node, ast.Constant):
        return node and node.value
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and isinstance(node.operand, ast.Constant):
        value: Any = node.operand.value
        return -value if type(value) in (int, float, complex) else _VARIES
    if isinstance(node, (ast.Slice, ast.Tuple)):
        parts = [*map(constant_of, node.elts if isinstance(node, ast.Tuple) else (node.lower, node.upper, node.step))]
        if all(x is not _VARIES for x in parts):
            return tuple(parts) if isinstance(node, ast.Tuple) else slice(*parts)
    return _VARIES


def is_constant(node: ast.expr | None) -> bool:
    return constant_of(node) is not _VARIES


def operator_of(node: ast.AST) -> tuple[str, list[ast.expr]] | None:
    """Its name and operands, if it is an element-wise operator and those may be numbers or arrays."""
    if isinstance(node, ast.BinOp):
        kind, operands = type(node.op), [node.left, node.right]
    elif isinstance(node, ast.AugAssign):
        kind, operands = type(node.op), [node.target, node.value]
    elif isinstance(node, ast.UnaryOp):
        kind, operands = type(node.op), [node.operand]  # type: ignore[assignment]
    elif isinstance(node, ast.Compare) and len(node.ops) == 1:
        kind, operands = type(node.ops[0]), [node.left, *node.comparators]  # type: ignore[assignment]
    else:
        return None
    if kind not in OPERATORS or any(map(_is_no_number, operands)):
        return None
    return OPERATORS[kind], operands


def _is_no_number(node: ast.expr) -> bool:
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, (str, bytes, type(None)))
    return is_text or isinstance(node, _NO_NUMBERS)


class Reader:
    """Answers for the expressions of one source, and remembers what it has found."""

    def __init__(self, names: Names, places: Mapping[ast.Name, Place], on_numbers: Container[ast.AST]) -> None:
        self.names, self.places, self._on_numbers = names, places, on_numbers
        self._opaque: dict[ast.AST, bool] = {}

    def parts(self, node: ast.expr) -> Sequence[ast.expr | None] | None:
        """Its children in Python's order. None if it is opaque itself."""
        if isinstance(node, ast.Name):
            return () if node in self.places else None
        if is_constant(node):
            return ()
        if operator := operator_of(node):
            return operator[1]
        if isinstance(node, ast.Attribute):
            return None if is_mangled(node.attr) else [node.value]
        if isinstance(node, ast.Subscript):
            return [node.value, node.slice]
        if isinstance(node, ast.Slice):
            return [node.lower, node.upper, node.step]
        if isinstance(node, (ast.Tuple, ast.List)) and not any(isinstance(x, ast.Starred) for x in node.elts):
            return node.elts
        if isinstance(node, ast.Call) and self.names.may_be_quiet(node.func):
            is_spread = any(isinstance(x, ast.Starred) for x in node.args) or not all(x.arg for x in node.keywords)
            return None if is_spread else [node.func, *node.args, *(x.value for x in node.keywords)]
        return None

    def has_opaque(self, node: ast.expr | None) -> bool:
        if node is not None and node not in self._opaque:
            parts = self.parts(node)
            self._opaque[node] = parts is None or any(map(self.has_opaque, parts))
        return node is not None and self._opaque[node]

    def may_meet_arrays(self, node: ast.AST) -> bool:
        """Whether it is an operator or an update that may."""
        return node not in self._on_numbers and operator_of(node) is not None

    def is_operation(self, node: ast.expr) -> bool:
        """Whether it may be one that a site would put off."""
        if isinstance(node, ast.Call):
            return self.names.may_fuse(node.func) and self.parts(node) is not None
        return self.may_meet_arrays(node)

    def has_operation(self, node: ast.expr | None) -> bool:
        """Of an expression with no opaque part."""
        return node is not None and (self.is_operation(node) or any(map(self.has_operation, self.parts(node) or ())))


class Writer:
    """Writes the recipe of one site."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._steps: list[Instruction] = []
        #: Variables, and the parts that Python computes.
        self.arguments: list[ast.expr] = []
        #: The positions of the latter.
        self.computed: list[int] = []
        #: The register of each variable.
        self.registers: dict[str, int] = {}
        self.operation_count = 0

    def recipe(self, results: Sequence[int], first: ast.AST, last: ast.AST, is_run: bool = False) -> Recipe:
        lines = first.lineno, last.end_lineno  # type: ignore[attr-defined]
        return Recipe(pickle.dumps(tuple(self._steps)), tuple(results), tuple(self.computed), *lines, is_run)

    def step(self, kind: Kind, inputs: Sequence[int] = (), detail: Any = None, may_be_ours: bool = True) -> int:
        self._steps.append(Instruction(kind, tuple(inputs), detail, may_be_ours))
        return len(self._steps) - 1

    def _computed(self, node: ast.expr) -> int:
        self.computed.append(len(self.arguments))
        self.arguments.append(node)
        return self.step("argument", detail=isinstance(node, (ast.Call, ast.BinOp, ast.UnaryOp)))

    def in_order(self, nodes: Sequence[ast.expr | None], first_is_callee: bool = False) -> list[int]:
        """Their registers. A method's is followed by its owner's."""
        last_opaque = max((i for i, x in enumerate(nodes) if self._reader.has_opaque(x)), default=0)
        registers: list[int] = []
        for i, node in enumerate(nodes):
            if node is None or is_constant(node):
                registers.append(self.step("constant", detail=constant_of(node)))
            elif i < last_opaque:
                registers.append(self._computed(node))
            elif i == 0 and first_is_callee and isinstance(node, ast.Attribute) and self._reader.parts(node):
                (owner,) = self.in_order([node.value])
                registers += [self.step("method", [owner], node.attr), owner]
            else:
                registers.append(self.value(node))
        return registers

    def _name(self, node: ast.Name) -> int:
        if node.id not in self.registers and (place := self._reader.places[node]) != "variable":
            return self.step("global", detail=(node.id, place == "top"))
        return self.variable(node)

    def variable(self, node: ast.Name) -> int:
        if node.id not in self.registers:
            self.arguments.append(node)
            self.registers[node.id] = self.step("argument", detail=False)
        return self.registers[node.id]

    def value(self, node: ast.expr) -> int:
        if (parts := self._reader.parts(node)) is None:
            return self._computed(node)
        if isinstance(node, ast.Name):
            return self._name(node)
        inputs, is_operation = self.in_order(parts, isinstance(node, ast.Call)), self._reader.is_operation(node)
        self.operation_count += is_operation
        if operator := operator_of(node):
            return self.step("operator", inputs, operator[0], is_operation)
        if isinstance(node, ast.Call):
            keywords = tuple(x.arg for x in node.keywords)
            return self.step("call", inputs, (keywords, len(inputs) > len(parts)), is_operation)
        if isinstance(node, ast.Attribute):
            return self.step("attribute", inputs, node.attr)
        if isinstance(node, ast.Subscript):
            return self.step("item", inputs)
        return self.step("build", inputs, type(node).__name__.lower())
