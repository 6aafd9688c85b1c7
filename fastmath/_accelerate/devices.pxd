cdef object function_for(theirs, ours)
cdef str short_cut_of(exponent)
cdef bint is_cupys(x) except -1
cdef object float_dtype(list operands, dtype=*)
