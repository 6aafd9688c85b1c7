"""What a new row is likely to leave out, said plainly. Elsewhere it would fail far from its cause."""

import numpy as np
import pytest
from support import name_of

from fastmath._table import FAMILIES, OPERATIONS


def test_no_row_hides_another():
    names = [name for family in FAMILIES for row in family.OPERATIONS for name in (row.name, *row.aliases)]
    assert [name for name in names if names.count(name) > 1] == []


@pytest.mark.parametrize("row", OPERATIONS.values(), ids=name_of)
def test_a_row_is_complete(row):
    promoter = getattr(np, row.promotes_like or row.name, None)
    assert isinstance(promoter, np.ufunc), "NumPy has no such ufunc, so `promotes_like` must name one"
    if "f64" in row.dtypes and "T" in row.result_codes:
        assert all(row.gradients), "a function of floats needs a `gradient`, which may be `flat`"
        assert len(row.gradients) == row.result_count, "each result needs a gradient"
    assert len(row.typical) >= row.input_count, "`typical` needs an interval for each input"
    low, high = row.domain
    assert all(low <= x <= high for x in row.typical[0]), "`typical` must lie within `domain`"
    if row.public:
        assert len(row.example) >= row.input_count, "`example` needs values for each input"
        assert not any(x < low or x > high for x in row.example[0]), "`example` must lie within `domain`"
