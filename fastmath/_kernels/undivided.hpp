// Correctly rounded roots and quotients from multiplications, for AVX-512, whose divider is the bottleneck.
// Each refines the CPU's estimate to within half an ULP and truncates it. The answer is then that float or the next,
// and an exact test tells which. So the bits are the divider's, whatever the estimate was.
#pragma once
#include "floats.hpp"

namespace fastmath {

#if defined(FASTMATH_HAS_ESTIMATES)

// For a finite x from 2^-100 in float32 and 2^-960 in float64.
template <class T> KERNEL Lanes<T> moderate_sqrt(Lanes<T> x) {
  using V = Lanes<T>;
  const V inverse = V::of(native::estimate_inverse_root(x.raw));
  V root = x * inverse, slope = inverse * T(0.5);
  if constexpr (is_same<T, f64>) {
    const V shortfall = mul_add(-root, slope, 0.5);
    root = mul_add(root, shortfall, root), slope = mul_add(slope, shortfall, slope);
  }
  const V below = V::of(native::truncated_mul_add(mul_add(-root, root, x).raw, slope.raw, root.raw));
  const V above = from_bits(bits(below) + 1);
  // No float lies between this product and the square of the midpoint (Tuckerman).
  return select(mul_add(below, above, -x) < 0, above, below);
}

// For magnitudes that are not extreme.
template <class T> KERNEL Lanes<T> moderate_quotient(Lanes<T> a, Lanes<T> b) {
  using V = Lanes<T>;
  V inverse = V::of(native::estimate_inverse(b.raw));
  if constexpr (is_same<T, f64>) inverse = mul_add(inverse, mul_add(-b, inverse, 1), inverse);
  const V rough = a * inverse;
  const V nearer = V::of(native::truncated_mul_add(mul_add(-b, rough, a).raw, inverse.raw, rough.raw));
  const V further = from_bits(bits(nearer) + 1);
  const V past_midpoint = flip_sign(mul_add(-b, nearer, a) + mul_add(-b, further, a), a);
  return select(past_midpoint > 0, further, nearer);
}

// Zero, infinity and NaN are extreme too.
template <class T> KERNEL Mask<T> is_extreme(Lanes<T> magnitude) {
  return outside(magnitude, by_precision<T>(0x1p-40f, 0x1p-400), by_precision<T>(0x1p40f, 0x1p400));
}

// For any operands. AMD's divider is quick enough.
template <class T> KERNEL Lanes<T> undivided_sqrt(Lanes<T> x) {
  return !native::has_slow_divider() || any(is_extreme(x)) ? sqrt(x) : moderate_sqrt(x);
}
template <class T> KERNEL Lanes<T> undivided_quotient(Lanes<T> a, Lanes<T> b) {
  return !native::has_slow_divider() || any(is_extreme(abs(a)) | is_extreme(abs(b))) ? a / b : moderate_quotient(a, b);
}

#else

template <class T> KERNEL Lanes<T> moderate_sqrt(Lanes<T> x) { return sqrt(x); }
template <class T> KERNEL Lanes<T> moderate_quotient(Lanes<T> a, Lanes<T> b) { return a / b; }
template <class T> KERNEL Lanes<T> undivided_sqrt(Lanes<T> x) { return sqrt(x); }
template <class T> KERNEL Lanes<T> undivided_quotient(Lanes<T> a, Lanes<T> b) { return a / b; }

#endif

// For kernels whose float64 form would wait on the divider, and whose float32 form would not.
template <class T> KERNEL Lanes<T> balanced_sqrt(Lanes<T> x) { return is_same<T, f64> ? moderate_sqrt(x) : sqrt(x); }

}  // namespace fastmath
