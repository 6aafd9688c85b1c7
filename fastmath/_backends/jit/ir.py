"""Writes functions in LLVM's IR, as text. `llvmlite.ir` would take several times as long."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import TypeAlias

#: A value's name, or an integer that is known already.
Operand: TypeAlias = str | int


class Block:
    """A basic block. Its last instruction may be written long after the others."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.phis: list[Phi] = []
        self.lines: list[str] = []


class Phi:
    """A value that depends on the block that control came from."""

    def __init__(self, name: str, kind: str) -> None:
        self.name, self.kind = name, kind
        self.sources: list[tuple[Operand, Block]] = []

    def __str__(self) -> str:
        return f"{self.name} = phi {self.kind} " + ", ".join(f"[{x}, %{block.label}]" for x, block in self.sources)


class Module:
    """Instructions go to the end of `block`, in the latest function."""

    def __init__(self) -> None:
        self._declarations: dict[str, None] = {}
        self._functions: list[tuple[str, list[Block]]] = []
        self._blocks: list[Block] = []
        self._numbers = itertools.count()
        self.block = Block("")
        self.instruction_count = 0

    def begin_function(self, head: str) -> None:
        self._blocks = []
        self._functions.append((head, self._blocks))
        self.block = self.new_block()

    @contextlib.contextmanager
    def other_function(self, head: str) -> Iterator[None]:
        """Writes a whole function, in the middle of the present one."""
        outer = self._blocks, self.block
        self.begin_function(head)
        yield
        self._blocks, self.block = outer

    def new_block(self) -> Block:
        self._blocks.append(block := Block(f"b{next(self._numbers)}"))
        return block

    def text(self, otherwise: str = "unreachable") -> str:
        """`otherwise` ends each block that has been left open."""
        lines = [*self._declarations]
        for head, blocks in self._functions:
            lines.append(f"define {head} nounwind strictfp {{")
            for block in blocks:
                is_ended = block.lines and block.lines[-1].startswith(("br ", "ret "))
                lines += f"{block.label}:", *map(str, block.phis), *block.lines, *[otherwise] * (not is_ended)
            lines.append("}")
        return "\n".join([*lines, '!0 = !{!"branch_weights", i32 2000, i32 1}', ""])

    def do(self, instruction: str) -> None:
        self.block.lines.append(instruction)
        self.instruction_count += 1

    def value(self, instruction: str) -> str:
        self.do(f"{(name := f'%v{next(self._numbers)}')} = {instruction}")
        return name

    def phi(self, block: Block, kind: str, *sources: tuple[Operand, Block]) -> Phi:
        block.phis.append(phi := Phi(f"%v{next(self._numbers)}", kind))
        phi.sources += sources
        return phi

    def on_stack(self, kind: str) -> str:
        """The address of room for one value, which lasts as long as the call."""
        name = f"%v{next(self._numbers)}"
        self._blocks[0].lines.insert(0, f"{name} = alloca {kind}, align 16")
        return name

    def call(self, result: str, name: str, arguments: Sequence[tuple[str, Operand]]) -> str:
        """Each argument is a type and a value."""
        self._declarations[f"declare {result} @{name}({', '.join(kind for kind, _ in arguments)})"] = None
        instruction = f"call {result} @{name}({', '.join(f'{kind} {x}' for kind, x in arguments)}) strictfp"
        if result != "void":
            return self.value(instruction)
        self.do(instruction)
        return ""

    def jump(self, block: Block) -> None:
        self.do(f"br label %{block.label}")

    def branch(self, condition: Operand, if_true: Block, if_false: Block, is_likely: bool = False) -> None:
        self.do(f"br i1 {condition}, label %{if_true.label}, label %{if_false.label}{', !prof !0' * is_likely}")

    # Arithmetic on 64-bit counts and on truths, which is done here if it can be

    def add(self, a: Operand, b: Operand) -> Operand:
        if type(a) is int and type(b) is int:
            return a + b
        return b if a == 0 else a if b == 0 else self.value(f"add i64 {a}, {b}")

    def subtract(self, a: Operand, b: Operand) -> Operand:
        return self.add(a, -b) if type(b) is int else 0 if a == b else self.value(f"sub i64 {a}, {b}")

    def multiply(self, a: Operand, b: Operand) -> Operand:
        if type(a) is int and type(b) is int:
            return a * b
        return 0 if 0 in (a, b) else b if a == 1 else a if b == 1 else self.value(f"mul i64 {a}, {b}")

    def compare(self, relation: str, a: Operand, b: Operand, kind: str = "i64") -> Operand:
        """`relation` is LLVM's, such as "slt"."""
        if type(a) is int and type(b) is int:
            a, b = (a % 2**64, b % 2**64) if relation[0] == "u" else (a, b)
            return int(
                {"eq": a == b, "ne": a != b, "lt": a < b, "le": a <= b, "gt": a > b, "ge": a >= b}[relation[-2:]]
            )
        if a == b:
            return int(relation[-2:] in ("eq", "le", "ge"))
        return self.value(f"icmp {relation} {kind} {a}, {b}")

    def select(self, condition: Operand, a: Operand, b: Operand, kind: str = "i64") -> Operand:
        if type(condition) is int or a == b:
            return a if condition else b
        return self.value(f"select i1 {condition}, {kind} {a}, {kind} {b}")

    def least(self, a: Operand, b: Operand) -> Operand:
        return self.select(self.compare("slt", a, b), a, b)

    def greatest(self, a: Operand, b: Operand) -> Operand:
        return self.select(self.compare("sgt", a, b), a, b)

    def both(self, a: Operand, b: Operand) -> Operand:
        return 0 if 0 in (a, b) else b if a == 1 else a if b == 1 else self.value(f"and i1 {a}, {b}")

    def either(self, a: Operand, b: Operand) -> Operand:
        return 1 if 1 in (a, b) else b if a == 0 else a if b == 0 else self.value(f"or i1 {a}, {b}")

    def negation(self, a: Operand) -> Operand:
        return int(not a) if type(a) is int else self.value(f"xor i1 {a}, true")

    # Memory

    def offset(self, address: Operand, byte_count: Operand) -> Operand:
        return address if byte_count == 0 else self.value(f"getelementptr i8, ptr {address}, i64 {byte_count}")

    def load(self, kind: str, address: Operand, byte_count: Operand = 0) -> str:
        return self.value(f"load {kind}, ptr {self.offset(address, byte_count)}, align 1")

    def store(self, kind: str, x: Operand, address: Operand, byte_count: Operand = 0) -> None:
        self.do(f"store {kind} {x}, ptr {self.offset(address, byte_count)}, align 1")
