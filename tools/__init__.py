"""What develops fastmath. Run each from the root of the clone, as in `python -m tools.manual`."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
