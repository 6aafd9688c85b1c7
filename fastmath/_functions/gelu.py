"""gelu, which chooses between two rows."""

from __future__ import annotations

from typing import Any, Literal

from .._core.tasks import Routed, Task, later
from .ufunc import UFUNCS


@Routed
def gelu(x: Any, /, approximate: Literal["none", "tanh"] = "none", **keywords: Any) -> Task[Any]:
    """The Gaussian error linear unit, ``x * (1 + erf(x / sqrt(2))) / 2``.

    With ``approximate="tanh"`` it is ``x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x**3))) / 2``. Each is within
    2 ULP of its formula, all the way down the negative tail. The other keywords are those of every element-wise
    function: ``out``, ``where``, ``casting``, ``order``, ``dtype``, ``subok`` and ``req``.

    Examples
    --------
    >>> fm.gelu([-1.0, 0.0, 1.0])
    array([-0.15865525,  0.        ,  0.84134475])
    """
    if not isinstance(approximate, str) or approximate not in ("none", "tanh"):
        raise ValueError(f"approximate must be 'none' or 'tanh', not {approximate!r}")
    return later(UFUNCS["gelu" if approximate == "none" else "gelu_tanh"], x, **keywords)


gelu._short_for(UFUNCS["gelu"])
