cpdef object stored_attribute(owner, str name)
cdef object global_named(namespace, builtins, name)
cdef object frames_global(frame, name, bint is_outside_functions)
