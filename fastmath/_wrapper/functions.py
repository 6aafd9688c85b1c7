"""A callable for each row of the table."""

from .._table import OPERATIONS
from .ufunc import Ufunc

UFUNCS = {name: Ufunc(operation) for name, operation in OPERATIONS.items()}

PUBLIC = {name: UFUNCS[row.name] for row in OPERATIONS.values() for name in (row.name, *row.aliases)}
