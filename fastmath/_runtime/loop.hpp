// What every CPU backend gives the executor: loops over contiguous elements that need no GIL.
#pragma once
#include <cfenv>
#include <cstddef>

namespace fastmath {

constexpr int max_loop_inputs = 6, max_loop_outputs = 2;
constexpr int max_element_size = 32;  // a complex long double

struct Tile {
  const char* inputs[max_loop_inputs];
  char* outputs[max_loop_outputs];  // each may be exactly one of the inputs
  std::ptrdiff_t count;  // at least 1
  unsigned uniform;      // bit i is set when input i is one element that stands for all
  bool stream;           // the outputs are too large to be worth keeping in cache
  const void* context;   // the loop's own
  const char* upcoming;  // if not null, memory that a later tile reads, for the loop to prefetch as it works
};

// Returns NumPy's floating-point error bits.
using Loop = int (*)(const Tile*);

// The most elements in a tile that is screened for MKL: a multiple of every vector width.
// Three such tiles lie on the stack, which may be a small one.
constexpr int screen_stride = 256;

// For loops whose errors are the hardware's. The flags are per thread, and are not its mode.
constexpr int watched_exceptions = FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID;

// On x86 <cfenv> also asks the x87 unit, which is slow and which only long double uses.
#if defined(__x86_64__) && defined(FASTMATH_KERNEL_LIBRARY)
inline int raised_exceptions() {
  unsigned status;
  asm volatile("stmxcsr %0" : "=m"(status) : : "memory");
  return status & watched_exceptions;
}
#else
inline int raised_exceptions() { return std::fetestexcept(watched_exceptions); }
#endif

inline void clear_hardware_errors() {
  if (raised_exceptions()) std::feclearexcept(watched_exceptions);
}

inline int hardware_errors() {
  const int raised = raised_exceptions();
  return (raised & FE_DIVBYZERO ? 1 : 0) | (raised & FE_OVERFLOW ? 2 : 0) | (raised & FE_UNDERFLOW ? 4 : 0) |
         (raised & FE_INVALID ? 8 : 0);
}

}  // namespace fastmath

#define FASTMATH_EXPORT extern "C" __attribute__((visibility("default")))
