"""Errors against MPFR, and the inputs and references that the tests share."""
