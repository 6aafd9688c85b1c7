from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

# Typed memoryviews of a tile. Cython's own cast from a pointer needs the GIL.
cdef extern from * nogil:
    """
    // A view whose owner is None is never reference counted.
    template <class Slice> static inline Slice fastmath_view(const void* data, Py_ssize_t count) {
      Slice view = {};
      view.memview = reinterpret_cast<decltype(view.memview)>(Py_None);
      view.data = (char*)data;
      view.shape[0] = count;
      return view;
    }
    #define FASTMATH_VIEW fastmath_view<__Pyx_memviewslice>
    """
    uint8_t[::1] uint8_view "FASTMATH_VIEW"(const void*, Py_ssize_t) noexcept
    uint16_t[::1] uint16_view "FASTMATH_VIEW"(const void*, Py_ssize_t) noexcept
    uint32_t[::1] uint32_view "FASTMATH_VIEW"(const void*, Py_ssize_t) noexcept
    uint64_t[::1] uint64_view "FASTMATH_VIEW"(const void*, Py_ssize_t) noexcept
    float[::1] float_view "FASTMATH_VIEW"(const void*, Py_ssize_t) noexcept
    double[::1] double_view "FASTMATH_VIEW"(const void*, Py_ssize_t) noexcept
    long double[::1] long_double_view "FASTMATH_VIEW"(const void*, Py_ssize_t) noexcept
