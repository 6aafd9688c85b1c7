"""What each PTX instruction does, in the engine's operations.

A rule takes the modifiers that it understands from the opcode. Any that are left make the instruction unknown.
"""

import re

from . import engine
from .errors import NotSimulated
from .ptx import Statement, elements

ZERO, DISCARD = "0", "_"
RETURN = Statement(None, "ret", [])

_TYPE = re.compile(r"[bus](8|16|32|64)|f(32|64)|b?f16(x2)?|pred")
_ROUNDINGS = {"rn": 0, "rz": 1, "rm": 2, "rp": 3}
_INTEGER_ROUNDINGS = {f"{name}i": mode for name, mode in _ROUNDINGS.items()}
#: Which of less (1), equal (2), greater (4) and unordered (8) make each comparison true.
_ORDERED = {"lt": 1, "eq": 2, "le": 3, "gt": 4, "ne": 5, "ge": 6}
_COMPARISONS = _ORDERED | {f"{name}u": bits | 8 for name, bits in _ORDERED.items()}
_COMPARISONS |= {"lo": 1, "ls": 3, "hi": 4, "hs": 6, "num": 7, "nan": 8}
#: Which of NaN (1), infinite (2), subnormal (4) and normal (8) belong to each class.
_CLASSES = {"notanumber": 1, "infinite": 2, "subnormal": 4, "normal": 8, "finite": 12, "number": 14}
_ONE = {"f16": 0x3C00, "bf16": 0x3F80, "f32": 0x3F800000}
_SPACES = ("global", "shared", "shared::cta", "local", "const", "param", "param::entry", "param::func")
_ORDERINGS = ("volatile", "relaxed", "acquire", "release", "acq_rel", "sc")
_SCOPES = ("cta", "gpu", "gl", "sys")
_CACHE_HINTS = ("weak", "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "L1::no_allocate", "L2::128B", "L2::256B")
_RULES = {}


def bits_of(type):
    return 1 if type == "pred" else 32 if type.endswith("x2") else int(type.lstrip("busf"))


def _is_float(type):
    return "f" in type


class Opcode:
    def __init__(self, text):
        self.name, *modifiers = text.split(".")
        self.types = [each for each in modifiers if _TYPE.fullmatch(each)]
        self.left = [each for each in modifiers if each not in self.types]
        self.type = self.types[-1] if self.types else "b64"

    def take(self, *choices):
        """Removes these modifiers, and returns the first of them that it had."""
        found = [each for each in self.left if each in choices]
        self.left = [each for each in self.left if each not in choices]
        return found[0] if found else None

    def require(self, *choices):
        if not (found := self.take(*choices)):
            raise NotSimulated(f"{self.name} with none of {', '.join(choices)}")
        return found


def lower(program, statement):
    opcode = Opcode(statement.opcode)
    if opcode.name not in _RULES:
        raise NotSimulated(f"the instruction {opcode.name}")
    _RULES[opcode.name](program, opcode, *statement.operands)
    if opcode.left:
        raise NotSimulated(f"the modifier .{opcode.left[0]}")


def callee_of(statement):
    if statement.opcode.startswith("call"):
        return next(each for each in statement.operands if each[0] != "(")
    return None


def _rule(names):
    def register(function):
        _RULES.update(dict.fromkeys(names.split(), function))
        return function

    return register


def _with_predicate(result):
    value, _, predicate = result.partition("|")
    return value, predicate or DISCARD


# Moves


@_rule("mov")
def _move(program, opcode, result, value):
    results, values = elements(result), elements(value)
    width = bits_of(opcode.type) // max(len(results), len(values))
    if len(values) > 1:
        whole = values[0]
        for i, part in enumerate(values[1:], 1):
            target = result if i == len(values) - 1 else program.temporary()
            whole = program.emit("pack", [target, whole, part], immediate=i * width)
    else:
        for i, part in enumerate(results):
            program.emit("unpack", [part, *values], immediate=i * width)


@_rule("cvta")
def _convert_address(program, opcode, result, address):
    """Only an address in shared memory differs from the generic one."""
    to_space, is_shared = opcode.take("to"), opcode.require(*_SPACES).startswith("shared")
    if is_shared and to_space:
        program.emit("cvt", [result, address], source="u32")
    elif is_shared:
        program.emit("pack", [result, address, program.constant(engine.SHARED >> 32)], immediate=32)
    else:
        program.emit("mov", [result, address])


@_rule("selp and or xor not cnot lop3 shl shr bfe bfi brev popc clz prmt rem")
def _as_in_the_engine(program, opcode, *operands):
    program.emit(opcode.name, operands, opcode.type)


# Integers


@_rule("shf")
def _funnel_shift(program, opcode, *operands):
    program.emit(f"shf.{opcode.require('l', 'r')}.{opcode.require('wrap', 'clamp')}", operands, opcode.type)


@_rule("bfind")
def _find_bit(program, opcode, *operands):
    program.emit("bfind", operands, opcode.type, immediate=bool(opcode.take("shiftamt")))


@_rule("dp2a dp4a")
def _dot_product(program, opcode, *operands):
    first, second = (each[0] for each in opcode.types)
    part = f"{first}{16 if opcode.name == 'dp2a' else 8}"
    program.emit("dot", operands, part, f"{second}8", immediate=16 if opcode.take("lo", "hi") == "hi" else 0)


@_rule("add addc sub subc mul mul24 mad madc div neg abs min max")
def _arithmetic(program, opcode, result, *inputs):
    if _is_float(opcode.type):
        return _float_arithmetic(program, opcode, result, *inputs)
    name, type = opcode.name.removesuffix("c"), opcode.type
    takes_carry, gives_carry = opcode.name.endswith("c"), opcode.take("cc")
    if name == "mul24":
        opcode.require("lo")
        return program.emit("mul.lo", [result, *inputs], f"{type[0]}24")
    if name in ("mul", "mad"):
        name = "mul.hi" if opcode.require("lo", "hi", "wide") == "hi" else "mul.lo"
        if takes_carry or gives_carry:
            name, inputs = "add", (program.emit(name, [program.temporary(), *inputs[:2]], type), inputs[2])
    if takes_carry:
        inputs = (*inputs, program.emit("mov", [program.temporary(), program.hidden("carry")]))
    if gives_carry:
        program.emit(f"{name}.carry", [program.hidden("carry"), *inputs], type)
    return program.emit(name, [result, *inputs], type)


# Floats


def _flushed(program, value, type):
    return program.emit(f"flush.{type}", [program.temporary(), value], type)


def _finish(program, result, type, flushes, saturates):
    if flushes:
        program.emit(f"flush.{type}", [result, result], type)
    if saturates:
        program.emit(f"saturate.{type}", [result, result], type)


def _for_each_half(program, type, result, inputs, compute):
    """Calls `compute(type, result, inputs)`, twice if the type is a pair."""
    if not type.endswith("x2"):
        return compute(type, result, inputs)
    halves = program.temporary(), program.temporary()
    for half, shift in zip(halves, (0, 16), strict=True):
        parts = [program.emit("unpack", [program.temporary(), each], immediate=shift) for each in inputs]
        compute(type.removesuffix("x2"), half, parts)
    return program.emit("pack", [result, *halves], immediate=16)


@_rule("fma rcp sqrt rsqrt ex2 lg2 sin cos tanh copysign")
def _float_arithmetic(program, opcode, result, *inputs):
    name = ("fma" if opcode.name == "mad" else opcode.name) + (".NaN" if opcode.take("NaN") else "")
    rounding = _ROUNDINGS.get(opcode.take(*_ROUNDINGS, "approx", "full"), 0)
    flushes, saturates = opcode.take("ftz"), opcode.take("sat")
    if name.startswith(("min", "max")) and len(inputs) > 2:
        raise NotSimulated("a third operand")

    def compute(type, result, inputs):
        inputs = [_flushed(program, each, type) for each in inputs] if flushes else inputs
        program.emit(f"{name}.{type}", [result, *inputs], type, rounding=rounding)
        _finish(program, result, type, flushes, saturates)

    _for_each_half(program, opcode.type, result, inputs, compute)


@_rule("testp")
def _test_class(program, opcode, *operands):
    program.emit(f"testp.{opcode.type}", operands, opcode.type, immediate=_CLASSES[opcode.require(*_CLASSES)])


@_rule("cvt")
def _convert(program, opcode, result, *inputs):
    target, source = opcode.types
    to_integer = opcode.take(*_INTEGER_ROUNDINGS)
    rounding = _INTEGER_ROUNDINGS[to_integer] if to_integer else _ROUNDINGS.get(opcode.take(*_ROUNDINGS), 0)
    flushes, saturates = opcode.take("ftz"), opcode.take("sat")

    def convert(target, result, value):
        if flushes and source == "f32":
            value = _flushed(program, value, source)
        if not _is_float(source):
            name = f"from_integer.{target}" if _is_float(target) else "cvt.sat" if saturates else "cvt"
        elif not _is_float(target):
            name = f"cvt.integer.{source}"
        else:
            name = f"rint.{source}" if to_integer else f"cvt.{target}.{source}"
        program.emit(name, [result, value], target, source, rounding)
        if _is_float(target):
            _finish(program, result, target, flushes and target == "f32", saturates)
        return result

    if target.endswith("x2"):
        high, low = (convert(target.removesuffix("x2"), program.temporary(), each) for each in inputs)
        program.emit("pack", [result, low, high], immediate=16)
    else:
        convert(target, result, *inputs)


# Comparisons


def _comparer(program, opcode):
    outcomes, flushes = _COMPARISONS[opcode.require(*_COMPARISONS)], opcode.take("ftz")

    def compare(type, result, inputs):
        inputs = [_flushed(program, each, type) for each in inputs] if flushes else inputs
        name = f"compare.{type}" if _is_float(type) else "compare"
        return program.emit(name, [result, *inputs], type, immediate=outcomes)

    return compare


@_rule("setp")
def _set_predicate(program, opcode, result, a, b, other=None):
    compare = _comparer(program, opcode)
    if other is None and "|" not in result:
        compare(opcode.type, result, (a, b))
        return
    truth = compare(opcode.type, program.temporary(), (a, b))
    falsehood = program.emit("not", [program.temporary(), truth])
    combine = opcode.take("and", "or", "xor") or "or"
    other = program.emit("mov", [program.temporary(), other or ZERO])
    for target, value in zip(_with_predicate(result), (truth, falsehood), strict=True):
        program.emit(combine, [target, value, other])


@_rule("set")
def _set(program, opcode, result, a, b):
    compare, true = _comparer(program, opcode), _ONE.get(opcode.types[0].removesuffix("x2"), -1)

    def compute(type, result, inputs):
        program.emit("selp", [result, program.constant(true), ZERO, compare(type, program.temporary(), inputs)])

    _for_each_half(program, opcode.type, result, (a, b), compute)


# Memory


def _access(program, opcode, name, address, operands, **columns):
    base, _, offset = address.strip("[]").partition("+")
    is_shared = (opcode.take(*_SPACES) or "").startswith("shared")
    opcode.take(*_ORDERINGS, *_SCOPES, *_CACHE_HINTS)
    type = opcode.type if opcode.type[0] == "s" else f"b{bits_of(opcode.type)}"
    source = "u32" if is_shared else "u64"
    program.emit(name, [base, *operands], type, source, immediate=int(offset or "0", 0), **columns)


@_rule("ld ldu")
def _load(program, opcode, result, address):
    name = "ld.volatile" if opcode.take(*_ORDERINGS) else "ld"
    if any(each.startswith("param") for each in opcode.left):
        variable = program.address_of(address.strip("[]").partition("+")[0])
        name = "ld.parameter" if variable is not None and variable >= engine.PARAMETERS else "ld.argument"
    opcode.take("v2", "v4")
    _access(program, opcode, name, address, elements(result), count=len(elements(result)))


@_rule("st")
def _store(program, opcode, address, value):
    name = "st.volatile" if opcode.take(*_ORDERINGS) else "st"
    opcode.take("v2", "v4")
    _access(program, opcode, name, address, elements(value), count=len(elements(value)))


@_rule("atom")
def _atomic(program, opcode, result, address, *inputs):
    name = opcode.require("add", "and", "or", "xor", "min", "max", "inc", "dec", "exch", "cas")
    opcode.take("noftz")
    suffix = f".{opcode.type}" if _is_float(opcode.type) else ""
    _access(program, opcode, f"atom.{name}{suffix}", address, [result, *inputs])


@_rule("red")
def _atomic_without_result(program, opcode, *operands):
    _atomic(program, opcode, DISCARD, *operands)


@_rule("membar fence nanosleep")
def _without_effect(program, opcode, *_):
    opcode.take(*_ORDERINGS, *_SCOPES)
    program.emit("nothing")


# Control


@_rule("bra")
def _branch(program, opcode, label):
    opcode.take("uni")
    program.emit_jump("bra", [], program.function.name, label)


@_rule("exit trap")
def _stop(program, opcode):
    program.emit(opcode.name)


@_rule("ret")
def _return(program, opcode):
    opcode.take("uni")
    if program.function is program.kernel:
        program.emit("exit")
    else:
        program.emit("ret", [program.hidden(("caller of", program.function.name))])


@_rule("call")
def _call(program, opcode, *operands):
    opcode.take("uni")
    results = elements(operands[0]) if operands[0][0] == "(" else []
    name, *arguments = operands[bool(results) :]
    if name == "__assertfail":
        program.emit("trap")
        return
    if not (callee := program.function_named(name)):
        raise NotSimulated(f"a call of {name}")

    def theirs(variable):
        return program.constant(program.address_of(variable.name, callee))

    for ours, parameter in zip(elements(arguments[0]) if arguments else [], callee.parameters, strict=True):
        program.emit("pass", [theirs(parameter), ours], count=parameter.size)
    program.emit_jump("call", [program.hidden(("caller of", name))], name)
    for ours, result in zip(results, callee.results, strict=True):
        program.emit("pass", [ours, theirs(result)], count=result.size)


@_rule("bar barrier")
def _barrier(program, opcode, *operands):
    opcode.take("cta", "aligned")
    if opcode.take("warp"):
        opcode.require("sync")
        program.emit("bar.warp", [DISCARD, DISCARD, *operands])
    elif opcode.take("red") and len(operands) == 3:
        kinds = ("popc", "and", "or")
        program.emit("bar", [operands[0], operands[2]], immediate=kinds.index(opcode.require(*kinds)))
    elif opcode.take("sync") and len(operands) == 1:
        program.emit("bar", [DISCARD])
    else:
        raise NotSimulated("a barrier for part of a block")


# Warps

_COLLECTIVES = {
    "shfl": ("up", "down", "bfly", "idx"),
    "vote": ("all", "any", "uni", "ballot"),
    "match": ("any", "all"),
    "redux": ("add", "and", "or", "xor", "min", "max"),
}


@_rule("shfl vote match redux")
def _collective(program, opcode, result, *operands):
    opcode.require("sync")
    *inputs, mask = operands
    if _is_float(opcode.type):
        raise NotSimulated(f"{opcode.name} of floats")
    name = f"{opcode.name}.{opcode.require(*_COLLECTIVES[opcode.name])}"
    program.emit(name, [*_with_predicate(result), mask, *inputs], opcode.type)


@_rule("activemask")
def _active_mask(program, opcode, result):
    program.emit("activemask", [result])
