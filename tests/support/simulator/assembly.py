"""Lays out a kernel and the functions that it calls as the engine's table of instructions."""

import functools
import graphlib
import itertools
import re

import numpy as np

from . import engine, instructions
from .errors import NotSimulated
from .instructions import DISCARD, ZERO

#: In the order of scheduler.hpp.
SPECIAL_REGISTERS = [
    ZERO,
    DISCARD,
    *(f"%{name}.{axis}" for name in ("tid", "ntid", "ctaid", "nctaid") for axis in "xyz"),
    "%laneid",
    "%warpid",
]
#: Each is its second number shifted left by the lane, and then inverted if the first is set.
_LANE_MASKS = {"eq": (0, 1), "ge": (0, -1), "gt": (0, -2), "lt": (1, -1), "le": (1, -2)}
_NUMBERED_REGISTER = re.compile(r"%(?:[a-z]{1,2}\d+|SPL?)")
_OPERAND_COUNT = 9
_IMMEDIATE_COLUMN = 10
_GAP_BETWEEN_VARIABLES = 64


def literal(text):
    """The bits of a number, or None if the text is not one."""
    if text[:2] in ("0f", "0F", "0d", "0D"):
        return int(text[2:], 16)
    if text[0] in "-0123456789":
        return int(text.rstrip("U"), 0) % 2**64
    return 32 if text == "WARP_SZ" else None


@functools.cache
def _type_columns(name):
    bits = instructions.bits_of(name)
    return bits, 2**bits - 1, 2 ** (bits - 1) if name[0] == "s" else 0


class Layout:
    """The variables of one space. A gap before each shows an access that strays."""

    def __init__(self, gap):
        self.size, self.spans, self._gap = 0, [], gap

    def add(self, variable):
        start = -(-(self.size + self._gap) // variable.alignment) * variable.alignment
        self.size = start + variable.size
        self.spans.append(range(start, self.size))
        return start


class Program:
    """`statements` has the PTX of each row of `code`. `firsts` are the rows that begin a statement."""

    def __init__(self, module, name):
        self._module = module
        self.parameters, self.shared, self.local = Layout(0), Layout(_GAP_BETWEEN_VARIABLES), Layout(0)
        self.statements, self.firsts = [], []
        self._rows, self._constants, self._labels, self._jumps = [], {}, {}, []
        self._addresses, self._registers = {}, {}
        self._numbers = itertools.count(len(SPECIAL_REGISTERS))

        functions = [module.functions[each] for each in self._callees_first(name)]
        self.kernel = functions[-1]
        self._place_variables(functions)
        for function in functions:
            self._assemble(function)
        for row, label in self._jumps:
            self._rows[row][_IMMEDIATE_COLUMN] = self._labels[label]

        self.entry = self._labels[name, None]
        self.register_count = next(self._numbers) + len(self._constants)
        self.constants = np.array(list(self._constants), np.uint64)
        self.code = np.array(self._rows, np.uint64)
        self.code[:, -_OPERAND_COUNT:] += np.uint64(self.register_count) * (self.code[:, -_OPERAND_COUNT:] >= 2**63)
        del self._rows, self._registers

    def _callees_first(self, name):
        """That order lets lanes in a function return before the others go on."""
        calls, pending = {}, [name]
        while pending:
            if (caller := pending.pop()) not in calls:
                body = self._module.functions[caller].body
                named = [instructions.callee_of(each) for each in body if not isinstance(each, str)]
                calls[caller] = [each for each in named if each in self._module.functions]
                pending += calls[caller]
        try:
            return list(graphlib.TopologicalSorter(calls).static_order())
        except graphlib.CycleError:
            raise NotSimulated(f"recursion, in {name}") from None

    def _place_variables(self, functions):
        statements = [each for function in functions for each in function.body if not isinstance(each, str)]
        used = set(re.findall(r"[\w$]+", " ".join(" ".join(each.operands) for each in statements)))
        declared = [(None, each) for each in self._module.variables.values() if each.name in used]
        for function in functions:
            own = function.variables if function is self.kernel else function.variables + function.results
            declared += [(function.name, each) for each in own + function.parameters * (function is not self.kernel)]
        for each in self.kernel.parameters:
            self._addresses[self.kernel.name, each.name] = engine.PARAMETERS + self.parameters.add(each)
        for owner, each in declared:
            if each.space in ("local", "param"):
                self._addresses[owner, each.name] = engine.LOCAL + self.local.add(each)
            elif each.space != "shared":
                self._addresses[owner, each.name] = self._module.address_of(each)
            elif each.size:
                self._addresses[owner, each.name] = self.shared.add(each)
        self.dynamic_shared_start = -(-(self.shared.size + _GAP_BETWEEN_VARIABLES) // 128) * 128
        for owner, each in declared:
            self._addresses.setdefault((owner, each.name), self.dynamic_shared_start)

    def _assemble(self, function):
        self.function = function
        self._labels[function.name, None] = len(self._rows)
        self._known = {name: number for number, name in enumerate(SPECIAL_REGISTERS)}
        for item in [*function.body, instructions.RETURN]:
            if isinstance(item, str):
                self._labels[function.name, item] = len(self._rows)
                continue
            self._statement, self._temporaries, self._guard = item, itertools.count(), (0, 0)
            if item.guard:
                self._guard = self.register(item.guard.lstrip("!")), int(item.guard[0] != "!")
            self.firsts.append(len(self._rows))
            try:
                instructions.lower(self, item)
            except NotSimulated as error:
                raise NotSimulated(f"{error}, in `{item}` of {self.kernel.name}") from None

    # What instructions.py calls.

    def emit(self, name, operands=(), type="b64", source="b64", rounding=0, immediate=0, count=0):
        """Adds a row, and returns its first operand."""
        if not (operation := engine.operation_named(name)):
            raise NotSimulated(f"the operation {name}")
        registers = [self.register(each) for each in operands] + [0] * (_OPERAND_COUNT - len(operands))
        types = (*_type_columns(type), *_type_columns(source))
        self._rows.append([operation, *self._guard, *types, rounding, immediate % 2**64, count, *registers])
        self.statements.append(self._statement)
        return operands[0] if operands else None

    def emit_jump(self, name, operands, function, label=None):
        self._jumps.append((len(self._rows), (function, label)))
        self.emit(name, operands)

    def temporary(self):
        """A register that lasts until the end of the statement."""
        return self.hidden(next(self._temporaries))

    def hidden(self, key):
        """A register that PTX does not name, and that all functions share."""
        if key not in self._registers:
            self._registers[key] = next(self._numbers)
        return self._registers[key]

    def constant(self, bits):
        """Constants are the last registers. Until their number is known, they count back from 2**64."""
        return 2**64 - 1 - self._constants.setdefault(bits % 2**64, len(self._constants))

    def function_named(self, name):
        return self._module.functions.get(name)

    def address_of(self, name, function=None):
        """That of a variable, or None if the name is not one."""
        return self._addresses.get(((function or self.function).name, name), self._addresses.get((None, name)))

    def register(self, operand):
        if isinstance(operand, int):
            return operand
        if operand in self._known:
            return self._known[operand]
        if operand[0] == "!":
            return self.emit("not", [self.temporary(), operand[1:]])
        if operand.startswith("%lanemask_"):
            inverted, bits = _LANE_MASKS[operand[-2:]]
            mask = self.emit("shl", [self.temporary(), self.constant(bits), "%laneid"])
            return self.emit("not", [mask, mask]) if inverted else mask
        name, _, offset = operand.partition("+")
        if operand in self.function.registers or _NUMBERED_REGISTER.fullmatch(operand):
            number = next(self._numbers)
        elif (bits := literal(operand)) is not None:
            number = self.constant(bits)
        elif (address := self.address_of(name)) is not None:
            number = self.constant(address + int(offset or 0))
        else:
            raise NotSimulated(f"the operand {operand}")
        self._known[operand] = number
        return number
