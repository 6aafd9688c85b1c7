cpdef str short_cut_of(exponent)
cpdef bint is_cupys(x) except -1
cpdef object float_dtype(list operands, dtype=*)
