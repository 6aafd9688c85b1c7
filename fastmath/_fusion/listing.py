"""A trace as text, for `explain`."""

from __future__ import annotations

from collections.abc import Sequence

from .._backends import selection
from .._dtypes import computed_in
from .._wrapper import settings
from .passes import needed_for
from .trace import Trace, Value


def _where(value: Value, on_device: bool) -> str:
    if value.form != "call" or on_device:
        return {"scalar": " in Python", "late": " in Python", "reduce": ", in a pass of its own"}.get(value.form, "")
    (row, loop), options = value.detail, settings.current()
    chosen = selection.select(row, computed_in(loop[row.codes.index("T")]), options.backend, options.isa, True)
    return f" on {chosen.backend}" if chosen else ""


def _call(value: Value, operands: list[str]) -> str:
    if value.form == "reduce":
        name, operands = value.detail.name, operands + [f"axis={value.detail.axis}"] * (value.detail.axis is not None)
    else:
        name = value.form if value.form not in ("call", "scalar", "late") else getattr(value.detail[0], "name", None)
    return f"{name or value.detail[0].__name__}({', '.join(operands)})"


def listing(trace: Trace, results: Sequence[Value | None], on_device: bool) -> str:
    names: dict[Value | None, str] = {None: "None"}
    steps: list[tuple[str, Value]] = []
    for value in needed_for(filter(None, results)):
        if value.form == "argument":
            names[value] = value.detail
        elif value.form == "constant":
            names[value] = str(trace.examples[value.index]) if value.is_scalar else f"<{value.dtype} array>"
        else:
            names[value] = f"t{len(steps)}"
            steps.append((f"{names[value]} = {_call(value, [names[x] for x in value.operands])}", value))
    width = max((len(text) for text, _ in steps), default=0)
    lines = [f"{text:<{width}}  # {value.dtype}{_where(value, on_device)}" for text, value in steps]
    return "\n".join([*lines, f"return {', '.join(names[value] for value in results)}"])
