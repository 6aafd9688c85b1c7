"""Expected values from MPFR. Importing this skips the tests where gmpy2 is missing."""

import numpy as np
import pytest

from fastmath._bench.errors import absolute_floor, ulp_errors, wide_reference

pytest.importorskip("gmpy2")

from tools.accuracy.references import WIDE, exact_error


def assert_within_bound(engine, row, *inputs):
    with np.errstate(all="ignore"):
        result = engine.run(row, *inputs)
    errors = ulp_errors(result, wide_reference(row, inputs, result.dtype, WIDE), absolute_floor(row, inputs[0]))
    for at in np.argsort(-errors)[:10]:
        point = [x[at] for x in inputs]
        assert exact_error(row, point, result[at]) <= row.bound(result.itemsize), [float(x).hex() for x in point]
