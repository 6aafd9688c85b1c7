"""Runs hot code as machine code, and decides when to have it compiled. `compiler/` writes that code."""
