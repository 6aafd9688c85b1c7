// This thread's floating-point flags, as <cfenv> names them. They are not its mode.
#pragma once
#include <cstdint>

#include "loop.hpp"

namespace fastmath {

#if defined(__x86_64__)
// <cfenv> takes longer than a short loop does. Both units keep their flags in the bits that it names.
inline int read_flags() {
  std::uint16_t x87;
  unsigned sse;
  asm volatile("fnstsw %0; stmxcsr %1" : "=a"(x87), "=m"(sse) : : "memory");
  return (x87 | sse) & watched_exceptions;
}

// No kernel uses the x87 unit, so it has no false flag to clear.
inline void write_flags(int flags) {
  unsigned sse;
  asm volatile("stmxcsr %0" : "=m"(sse) : : "memory");
  if (int(sse & watched_exceptions) == flags) return;
  sse = (sse & ~watched_exceptions) | flags;
  asm volatile("ldmxcsr %0" : : "m"(sse) : "memory");
}
#else
inline int read_flags() { return std::fetestexcept(watched_exceptions); }

inline void write_flags(int flags) {
  if (read_flags() == flags) return;
  std::feclearexcept(watched_exceptions);
  std::feraiseexcept(flags);
}
#endif

inline int flags_for(int errors) {
  return (errors & 1 ? FE_DIVBYZERO : 0) | (errors & 2 ? FE_OVERFLOW : 0) | (errors & 4 ? FE_UNDERFLOW : 0) |
         (errors & 8 ? FE_INVALID : 0);
}

}  // namespace fastmath
