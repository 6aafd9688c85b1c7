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


#: By name, the arguments, and what they give.
_EXAMPLES = {
    "sum": ("[1e100, 1, -1e100]", "np.float64(1.0)"),
    "mean": ("[1e308, 1e308]", "np.float64(1e+308)"),
    "var": ("1e9 + np.arange(4.0)", "np.float64(1.25)"),
    "std": ("[1.0, 3.0, 5.0], ddof=1", "np.float64(2.0)"),
    "min": ("[[3, 1], [2, 4]], axis=0", "array([2, 1])"),
    "max": ("[[3, 1], [2, 4]], axis=0", "array([3, 4])"),
    "ptp": ("[3, 1, 8]", "np.int64(7)"),
    "argmin": ("[3, 1, 1]", "np.int64(1)"),
    "argmax": ("[3, 1, 3]", "np.int64(0)"),
    "any": ("[[0, 1], [0, 0]], axis=1", "array([ True, False])"),
    "all": ("[[0, 1], [2, 3]], axis=1", "array([False,  True])"),
    "count_nonzero": ("[[0, 1], [2, 3]], axis=1", "array([1, 2])"),
    "cumsum": ("[1, 2, 3]", "array([1, 3, 6])"),
    "nansum": ("[1, np.nan, 3]", "np.float64(4.0)"),
    "nanmean": ("[1, np.nan, 3]", "np.float64(2.0)"),
    "nanvar": ("[1, np.nan, 5]", "np.float64(4.0)"),
    "nanstd": ("[1, np.nan, 5]", "np.float64(2.0)"),
    "nanmin": ("[1, np.nan, 3]", "np.float64(1.0)"),
    "nanmax": ("[1, np.nan, 3]", "np.float64(3.0)"),
    "nanargmin": ("[np.nan, 3, 1]", "np.int64(2)"),
    "nanargmax": ("[np.nan, -np.inf]", "np.int64(1)"),
    "nancumsum": ("[1, np.nan, 3]", "array([1., 1., 4.])"),
    "softmax": ("[1000.0, 1000.0]", "array([0.5, 0.5])"),
    "log_softmax": ("[45.0, 0.0]", "array([-2.86251858e-20, -4.50000000e+01])"),
    "logsumexp": ("[1000.0, -np.inf]", "np.float64(1000.0)"),
}


def docstring(path: str) -> str:
    name = path.rpartition(".")[2]
    summary = _SUMMARIES.get(name) or f"`{name.removeprefix('nan')}` of the elements that are not NaN."
    text = f"{summary}\n\nThe arguments are those of ``{'scipy.special' if name in _SCIPYS else 'numpy'}.{path}``."
    example = _EXAMPLES.get({"amin": "min", "amax": "max"}.get(path, path))
    return f"{text}\n\nExamples\n--------\n>>> fm.{path}({example[0]})\n{example[1]}" if example else text
