"""The names of the functions that a site may fuse or call. It imports no NumPy."""

from .._table import FOLDS, OPERATIONS

#: Of the functions and methods that may have a namesake of ours.
FUSING = frozenset(
    (
        *(
            name
            for row in OPERATIONS.values()
            if row.public or row.scipy_loops
            for name in (row.public_name, *row.aliases)
        ),
        *FOLDS,
        *("all", "amax", "amin", "any", "count_nonzero", "cumsum", "nancumsum", "ptp"),
        *("log_softmax", "logsumexp", "softmax"),
        *("angle", "around", "astype", "clip", "histogram", "nan_to_num", "round", "where"),
    )
)
#: NumPy's that a site may call, each with the count of its positional parameters before any `out`, dtype or order.
QUIET_FUNCTIONS = {
    **dict.fromkeys(("copy", "empty_like", "fliplr", "flipud", "imag", "ones_like", "ravel", "real", "zeros_like"), 1),
    **dict.fromkeys(("broadcast_to", "concatenate", "expand_dims", "flip", "outer", "reshape", "squeeze"), 2),
    **dict.fromkeys(("stack", "transpose"), 2),
    **dict.fromkeys(("diff", "moveaxis", "roll", "swapaxes"), 3),
}
#: The same for an array's methods.
QUIET_METHODS = {
    **dict.fromkeys(("conj", "conjugate", "copy", "flatten", "ravel"), 0),
    **{"squeeze": 1, "swapaxes": 2, "reshape": 64, "transpose": 64},
}
QUIET_KEYWORDS = frozenset(("axis", "axes", "n", "shift"))
BUILTINS_OF_NUMBERS = ("float", "int", "max", "min")
NUMPYS_NUMBERS = ("float32", "float64", "int32", "int64")
