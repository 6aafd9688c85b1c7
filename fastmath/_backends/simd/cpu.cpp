// What the CPU can run. Built without special flags, into the scalar library.
#include <string_view>

#include "_runtime/loop.hpp"

#if defined(__x86_64__)
#include <cpuid.h>

// The built-in also checks that the system saves the wide registers. Not every compiler's knows F16C.
static bool has_avx2() {
  unsigned eax, ebx, ecx, edx;
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __get_cpuid(1, &eax, &ebx, &ecx, &edx) &&
         (ecx & bit_F16C);
}

static bool has_avx512() {
  return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}
#endif

FASTMATH_EXPORT int fastmath_cpu_has(const char* name) {
  const std::string_view isa = name;
#if defined(__x86_64__)
  if (isa == "avx512") return has_avx512();
  if (isa == "avx2") return has_avx2();
#elif defined(__aarch64__)
  if (isa == "neon") return true;
#endif
  return isa == "scalar";
}
