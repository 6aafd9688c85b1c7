"""Reads the text of PTX into functions, variables and statements."""

import itertools
import re
from typing import NamedTuple

from .errors import NotSimulated

_IGNORED = re.compile(r"//.*|/\*[\s\S]*?\*/|^\s*\.(?:version|target|address_size|file|loc)\s.*|\.pragma[^;]*;|\0", re.M)
_HEAD = re.compile(
    r"\s*(?:\.(?:visible|weak|extern)\s+)*\.(?:entry|func)\s*(?:\((?P<results>[^)]*)\))?\s*(?P<name>[\w$]+)\s*"
    r"(?:\((?P<parameters>[^)]*)\))?(?P<directives>[^{;]*)(?P<end>[{;])"
)
_ITEM = re.compile(r"\s*(?:(?P<brace>[{}])|(?P<label>[\w$]+)\s*:(?!:)|(?P<statement>[^;]*);)")
_STATEMENT = re.compile(r"(?:@(\S+)\s+)?([\w.:]+)\s*(.*)", re.S)
_OPERAND = re.compile(r"\{[^}]*\}|\([^)]*\)|[^,]+")
_NAME = re.compile(r"[\w$%#]+")
_VARIABLE = re.compile(
    r"(?P<linkage>(?:\.(?:visible|weak|extern|common)\s+)*)\.(?P<space>global|const|shared|local|param)\s+"
    r"(?:\.align\s+(?P<alignment>\d+)\s+)?\.[busf](?P<bits>\d+)\s+(?:\.ptr[^_$]*?\s+)?(?P<name>[\w$%]+)"
    r"(?:\[(?P<length>\d*)\])?\s*(?:=\s*\{?(?P<values>[^}]*)\}?)?"
)


class Variable(NamedTuple):
    name: str
    space: str
    itemsize: int
    size: int  # 0 for the shared memory whose size a launch gives
    alignment: int
    values: list[str]


class Statement(NamedTuple):
    guard: str | None
    opcode: str
    operands: list[str]

    def __str__(self):
        return f"{f'@{self.guard} ' if self.guard else ''}{self.opcode} {', '.join(self.operands)}"


class Function(NamedTuple):
    """Names that were declared within inner braces have a suffix, so that a function has one scope."""

    name: str
    results: list[Variable]
    parameters: list[Variable]
    directives: str
    variables: list[Variable]
    registers: set[str]  # beside the numbered ones, which begin with %
    body: list[Statement | str]  # a string is a label


def elements(operand):
    """Those of a vector or a list of arguments. A plain operand is its own only element."""
    return [each for each in operand.strip("{}()").split(",") if each]


def parse(text):
    """Returns the functions and the variables of a module, each by name."""
    text, position = _IGNORED.sub("", text).strip(), 0
    functions, variables = {}, {}
    while position < len(text):
        if head := _HEAD.match(text, position):
            position = head.end()
            if head["end"] == "{":
                results, parameters = (_variables(head[part]) for part in ("results", "parameters"))
                function = Function(head["name"], results, parameters, head["directives"], [], set(), [])
                position = _read_body(text, position, function)
                functions[function.name] = function
        else:
            end = text.index(";", position)
            variable, position = _variable(text[position:end]), end + 1
            variables[variable.name] = variable
    return functions, variables


def _variables(text):
    return [_variable(each) for each in (text or "").split(",") if each.strip()]


def _variable(text):
    if not (found := _VARIABLE.fullmatch(text.strip())):
        raise NotSimulated(f"the declaration `{text.strip()[:200]}`")
    itemsize, values = int(found["bits"]) // 8, elements("".join((found["values"] or "").split()))
    length = 1 if found["length"] is None else int(found["length"] or len(values))
    alignment = int(found["alignment"] or itemsize)
    return Variable(found["name"], found["space"], itemsize, length * itemsize, alignment, values)


def _read_body(text, position, function):
    """Returns the position after the closing brace."""
    scopes, serial = [], itertools.count()

    def declare(name, tag):
        if not scopes:
            return name
        return scopes[-1][1].setdefault(name, f"{name}#{tag}")

    while True:
        item = _ITEM.match(text, position)
        position = item.end()
        if item["brace"] == "{":
            scopes.append((len(function.body), {}))
        elif item["brace"]:
            if not scopes:
                return position
            start, names = scopes.pop()
            function.body[start:] = [_renamed(each, names) for each in function.body[start:]]
        elif item["label"]:
            function.body.append(declare(item["label"], next(serial)))
        elif (statement := item["statement"].strip()).startswith(".reg"):
            for name, count in re.findall(r"([\w$%]+)(?:<(\d+)>)?", re.sub(r"\.\w+", "", statement)):
                if scopes or not name.startswith("%"):
                    names = [f"{name}{i}" for i in range(int(count))] if count else [name]
                    function.registers.update(declare(each, len(scopes)) for each in names)
        elif statement.startswith("."):
            variable = _variable(statement)
            function.variables.append(variable._replace(name=declare(variable.name, next(serial))))
        elif statement:
            guard, opcode, operands = _STATEMENT.fullmatch(statement).groups()
            function.body.append(Statement(guard, opcode, _OPERAND.findall("".join(operands.split()))))


def _renamed(item, names):
    def rename(text):
        return text and _NAME.sub(lambda name: names.get(name[0], name[0]), text)

    if isinstance(item, str):
        return item
    return Statement(rename(item.guard), item.opcode, [rename(each) for each in item.operands])
