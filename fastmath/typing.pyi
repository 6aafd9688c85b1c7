# Written by tools/derive.py. Do not edit.
from numpy.typing import *  # noqa: F403
