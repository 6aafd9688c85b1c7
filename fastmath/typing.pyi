# Written by tools/build/derive.py. Do not edit.
from numpy.typing import *  # noqa: F403
