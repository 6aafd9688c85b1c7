"""Turns expressions into the steps of a site.

A site evaluates names, attributes, items, operators and the calls that it may know. Anything else is *opaque*: Python
evaluates it, as an argument of the site. So that nothing moves across such code, all that precedes it is one too.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Container, Sequence
from typing import Any

from .names import Names
from .recipes import Instruction, Kind, Recipe

OPERATORS: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod"},
    **{ast.Pow: "pow", ast.MatMult: "matmul", ast.LShift: "lshift", ast.RShift: "rshift"},
    **{ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor", ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert"},
    **{ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge"},
}
_NO_NUMBERS = (ast.JoinedStr, ast.List, ast.ListComp, ast.Tuple, ast.Set, ast.Dict)
_VARIES = object()


def constant_of(node: ast.expr | None) -> Any:
    """Its value, or `_VARIES`."""
    if node is None or isinstance(node, ast.Constant):
        return node and node.value
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        value = constant_of(node.operand)
        return -value if type(value) in (int, float, complex) else _VARIES
    if isinstance(node, (ast.Slice, ast.Tuple)):
        parts = [*map(constant_of, node.elts if isinstance(node, ast.Tuple) else (node.lower, node.upper, node.step))]
        if all(x is not _VARIES for x in parts):
            return tuple(parts) if isinstance(node, ast.Tuple) else slice(*parts)
    return _VARIES


def is_constant(node: ast.expr | None) -> bool:
    return constant_of(node) is not _VARIES


def operator_of(node: ast.AST) -> tuple[str, list[ast.expr]] | None:
    """Its name and operands, if arrays may be among those."""
    if isinstance(node, ast.BinOp):
        kind, operands = type(node.op), [node.left, node.right]
    elif isinstance(node, ast.UnaryOp):
        kind, operands = type(node.op), [node.operand]  # type: ignore[assignment]
    elif isinstance(node, ast.Compare) and len(node.ops) == 1:
        kind, operands = type(node.ops[0]), [node.left, *node.comparators]  # type: ignore[assignment]
    else:
        return None
    if kind not in OPERATORS or any(
        isinstance(x, _NO_NUMBERS) or type(constant_of(x)) in (str, bytes) for x in operands
    ):
        return None
    return OPERATORS[kind], operands


def _is_mangled(name: str) -> bool:
    return name.startswith("__") and not name.endswith("__")


class Reader:
    """Answers for the expressions of one source, and remembers what it has found."""

    def __init__(self, names: Names) -> None:
        self.names = names
        self._opaque: dict[ast.AST, bool] = {}

    def parts(self, node: ast.expr) -> Sequence[ast.expr | None] | None:
        """In Python's order. None if it is opaque itself."""
        if isinstance(node, ast.Name) or is_constant(node):
            return ()
        if operator := operator_of(node):
            return operator[1]
        if isinstance(node, ast.Attribute):
            return None if _is_mangled(node.attr) else [node.value]
        if isinstance(node, ast.Subscript):
            return [node.value, node.slice]
        if isinstance(node, ast.Slice):
            return [node.lower, node.upper, node.step]
        if isinstance(node, (ast.Tuple, ast.List)) and not any(isinstance(x, ast.Starred) for x in node.elts):
            return node.elts
        if isinstance(node, ast.Call) and self.names.may_be_pure(node.func):
            is_spread = any(isinstance(x, ast.Starred) for x in node.args) or not all(x.arg for x in node.keywords)
            return None if is_spread else [node.func, *node.args, *(x.value for x in node.keywords)]
        return None

    def has_opaque(self, node: ast.expr | None) -> bool:
        if node is not None and node not in self._opaque:
            parts = self.parts(node)
            self._opaque[node] = parts is None or any(map(self.has_opaque, parts))
        return node is not None and self._opaque[node]

    def may_be_array(self, node: ast.expr, numbers: Container[str]) -> bool:
        if isinstance(node, ast.Name):
            return node.id not in numbers
        if operator := operator_of(node):
            return any(self.may_be_array(x, numbers) for x in operator[1])
        return not (is_constant(node) or (isinstance(node, ast.Call) and self.names.gives_number(node.func)))

    def is_operation(self, node: ast.expr, numbers: Container[str]) -> bool:
        """Whether it may be one that a site would put off."""
        if isinstance(node, ast.Call):
            return self.names.may_fuse(node.func) and self.parts(node) is not None
        return operator_of(node) is not None and self.may_be_array(node, numbers)

    def operation_count(self, node: ast.expr | None, numbers: Container[str]) -> int:
        if node is None:
            return 0
        parts = [node.value] if isinstance(node, ast.Subscript) else self.parts(node) or ()
        return self.is_operation(node, numbers) + sum(self.operation_count(x, numbers) for x in parts)


class Writer:
    """Of one site. `evaluated` gives the code of an argument, and `is_global` says which names the site looks up."""

    def __init__(
        self, reader: Reader, evaluated: Callable[[ast.expr], ast.expr], is_global: Callable[[str], bool]
    ) -> None:
        self._reader, self._evaluated, self._is_global = reader, evaluated, is_global
        self._steps: list[Instruction] = []
        self.arguments: list[ast.expr] = []
        #: The register of each local name.
        self.registers: dict[str, int] = {}

    def recipe(self, results: Sequence[int], last_line_of_run: int = 0) -> Recipe:
        return Recipe(tuple(self._steps), tuple(results), last_line_of_run)

    def step(self, kind: Kind, inputs: Sequence[int] = (), detail: Any = None) -> int:
        self._steps.append(Instruction(kind, tuple(inputs), detail))
        return len(self._steps) - 1

    def _argument(self, node: ast.expr) -> int:
        self.arguments.append(self._evaluated(node))
        return self.step("argument", detail=isinstance(node, (ast.Call, ast.BinOp, ast.UnaryOp)))

    def in_order(self, nodes: Sequence[ast.expr | None], first_is_callee: bool = False) -> list[int]:
        """A method's register is followed by its owner's."""
        last_opaque = max((i for i, x in enumerate(nodes) if self._reader.has_opaque(x)), default=0)
        registers: list[int] = []
        for i, node in enumerate(nodes):
            if node is None or is_constant(node):
                registers.append(self.step("constant", detail=constant_of(node)))
            elif i < last_opaque:
                registers.append(self._argument(node))
            elif i == 0 and first_is_callee and isinstance(node, ast.Attribute) and self._reader.parts(node):
                (owner,) = self.in_order([node.value])
                registers += [self.step("method", [owner], node.attr), owner]
            else:
                registers.append(self._value(node))
        return registers

    def _value(self, node: ast.expr) -> int:
        if (parts := self._reader.parts(node)) is None:
            return self._argument(node)
        if isinstance(node, ast.Name):
            if self._is_global(node.id) and not _is_mangled(node.id):
                return self.step("global", detail=node.id)
            if node.id not in self.registers:
                self.registers[node.id] = self._argument(node)
            return self.registers[node.id]
        inputs = self.in_order(parts, isinstance(node, ast.Call))
        if operator := operator_of(node):
            return self.step("operator", inputs, operator[0])
        if isinstance(node, ast.Call):
            return self.step("call", inputs, (tuple(x.arg for x in node.keywords), len(inputs) > len(parts)))
        if isinstance(node, ast.Attribute):
            return self.step("attribute", inputs, node.attr)
        return (
            self.step("item", inputs)
            if isinstance(node, ast.Subscript)
            else self.step("build", inputs, type(node).__name__.lower())
        )
