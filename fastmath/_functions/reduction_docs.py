"""The docstring of each reduction."""

from __future__ import annotations

_SUMMARIES = {
    "sum": "The exact sum, rounded once. Integers wrap.",
    "mean": "The exact mean, rounded once.",
    "var": "The variance, within 1 ULP.",
    "std": "The standard deviation, within 1 ULP.",
    "min": "The least element. -0.0 counts as less than 0.0.",
    "max": "The greatest element. -0.0 counts as less than 0.0.",
    "amin": "The same as `min`.",
    "amax": "The same as `max`.",
    "ptp": "The greatest element less the least.",
    "argmin": "The index of the first least element.",
    "argmax": "The index of the first greatest element.",
    "any": "Whether any element is not zero.",
    "all": "Whether no element is zero.",
    "count_nonzero": "How many elements are not zero.",
    "cumsum": "Each running sum: the exact one, rounded once.",
    "softmax": "``exp(x) / sum(exp(x))``, with no overflow on the way.",
    "log_softmax": "The logarithm of `softmax`, which keeps its digits beside a term that outweighs the rest.",
    "logsumexp": "``log(sum(b * exp(a)))``, with no overflow on the way.",
    "reduce": "As `sum`, `min` or `max`, along the first axis by default.",
    "accumulate": "The running sum, least or greatest element, along the first axis by default.",
    "norm": "A vector's norm, with no overflow on the way.",
    "minmax": "The least and the greatest element.",
}
_SCIPYS = ("softmax", "log_softmax", "logsumexp")


def docstring(path: str) -> str:
    name = path.rpartition(".")[2]
    summary = _SUMMARIES.get(name) or f"`{name.removeprefix('nan')}` of the elements that are not NaN."
    return f"{summary}\n\nThe arguments are those of ``{'scipy.special' if name in _SCIPYS else 'numpy'}.{path}``."
