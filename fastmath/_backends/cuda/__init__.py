"""The GPU: CuPy kernels whose preamble is the source that the CPU compiles. Importing this does not import CuPy."""
