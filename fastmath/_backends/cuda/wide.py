"""The body of a wide kernel, in which each thread computes one pack: the elements that fill a 16-byte load."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple


class Access(NamedTuple):
    """How a thread finds its pack of one operand. Outputs are always dense."""

    #: scalar    comes from the host
    #: single    is an array whose elements are all one in memory
    #: dense     lies as the outputs do, and is aligned
    #: packed    has each pack in one aligned piece, as a row beside a matrix has
    #: uniform   has one element for the whole pack, as a column has
    #: gathered  has each element at a place of its own
    kind: Literal["scalar", "single", "dense", "packed", "uniform", "gathered"]
    #: Those along which the kernel is given its stride.
    axes: tuple[int, ...] = ()
    #: Those along which its stride is one element. Each argument of a kernel takes the host time.
    unit_axes: tuple[int, ...] = ()


SCALAR, DENSE = Access("scalar"), Access("dense")


class Layout(NamedTuple):
    """All that the source of a wide kernel depends on, apart from its graph."""

    inputs: tuple[Access, ...]
    #: After merging. It is 0 if no input needs indices.
    axis_count: int = 0

    def numbers(self) -> list[str]:
        """The declarations of what the kernel takes between its inputs and its outputs. Strides are in elements."""
        axes = [f"uint64 {name}{axis}" for axis in range(1, self.axis_count) for name in ("length", "reciprocal")]
        return axes + [f"int64 x{i}_stride{axis}" for i, access in enumerate(self.inputs) for axis in access.axes]


def body(layout: Layout, types: Mapping[str, str], width: int, adds: bool, call: Callable[[list[str]], str]) -> str:
    """`types` has the C++ type of each input and output by name. `call` gives the statement for their elements."""
    accesses = dict.fromkeys(types, DENSE) | dict(zip(types, layout.inputs, strict=False))
    outputs = [*types][len(layout.inputs) :]

    def in_memory(name: str, place: str) -> str:
        kind, axes, unit_axes = accesses[name]
        if kind in ("scalar", "single"):
            return f"{name}_value"
        along = f"Indices<{layout.axis_count}>({place}, axes).along"
        terms = [f"{along}[{axis}] * {name}_stride{axis}" for axis in axes]
        terms += [place] if kind == "dense" else [f"{along}[{axis}]" for axis in unit_axes]
        return f"{name}_data[{' + '.join(terms)}]"

    def pack_in_memory(name: str) -> str:
        return f"Pack<{types[name]}, {width}>::at(&{in_memory(name, 'first')}, 0)"

    start, loads, elements = [f"const i64 first = i64(i) * {width}, count = {outputs[0]}.size();"], [], []
    if layout.axis_count:
        inner = "".join(f", {{length{axis}, reciprocal{axis}}}" for axis in range(1, layout.axis_count))
        start.append(f"const InnerAxis axes[] = {{{{}}{inner}}};")
    for name, (kind, _, _) in accesses.items():
        stored, pack = f"as_stored<{types[name]}>", f"Pack<{types[name]}, {width}> {name}_pack"
        if kind in ("scalar", "single"):
            start.append(f"const auto {name}_value = {stored}({name if kind == 'scalar' else f'{name}[0]'});")
            elements.append(f"{name}_value")
            continue
        start.append(f"auto* const {name}_data = &{stored}({name}[0]);")
        if kind == "uniform":
            loads.append(f"const auto {name}_value = {in_memory(name, 'first')};")
        elif kind == "gathered":
            element = in_memory(name, "first + k")
            loads += [f"{pack};", f"UNROLLED for (int k = 0; k < {width}; k++) {name}_pack.elements[k] = {element};"]
        else:
            loads.append(f"{pack};" if name in outputs and not adds else f"{pack} = {pack_in_memory(name)};")
        elements.append(f"{name}_value" if kind == "uniform" else f"{name}_pack.elements[k]")
    lines = [
        *start,
        f"if (first + {width} <= count) {{",
        *(f"  {load}" for load in loads),
        f"  UNROLLED for (int k = 0; k < {width}; k++) {call(elements)}",
        *(f"  {pack_in_memory(name)} = {name}_pack;" for name in outputs),
        "} else {",
        f'  _Pragma("unroll 1") for (i64 k = first; k < count; k++) {call([in_memory(x, "k") for x in types])}',
        "}",
    ]
    return "\n".join(lines)
