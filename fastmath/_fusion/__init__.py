"""Fused expressions and their gradients. A function is traced, and the trace is run as graphs."""

from .front import fuse, vjp

__all__ = ["fuse", "vjp"]
