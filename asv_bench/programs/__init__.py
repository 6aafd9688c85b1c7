"""Whole NumPy programs, written with no thought of fastmath. Each has `inputs()`, and `run`, which takes those."""

import pkgutil

NAMES = [module.name for module in pkgutil.iter_modules(__path__)]
