// sqrt(x^2 + y^2), corrected by its residual. Before the last rounding the error is about a quarter of an ULP,
// so a Pythagorean triple is exact.
//
// The worst errors found, in ULP, as tools/accuracy/worst.py writes them:
//   hypot float32: 0.820 at -0x1.07b168p-127, -0x1.4327f8p-127
//   hypot float64: 0.824 at -0x0.8aa84f464325cp-1022, 0x0.9a38afd3a775p-1022
#pragma once
#include "../kernel.hpp"
#include "../undivided.hpp"

namespace fastmath {

template <class T> struct Hypot {
  using V = Lanes<T>;

  // The order of the operands lets a NaN of either through.
  static KERNEL Attempt<T> apply(V x, V y) { return ordered(max(abs(x), abs(y)), min(abs(y), abs(x))); }

  static KERNEL V cold(V x, V y, Errors<T>& errors) {
    constexpr T up = is_same<T, f32> ? 0x1p100 : 0x1p700, down = 1 / up;
    const V longer = max(abs(x), abs(y)), shorter = min(abs(y), abs(x));
    const Mask<T> small = longer < 1, finite = is_finite(x) & is_finite(y), general = finite & (shorter != 0);
    V value = select(is_infinite(x) | is_infinite(y), infinity<T>(), longer + shorter);
    if (any(general & errors.rare)) {
      const V scale = select(small, V(up), down);
      value = select(general, ordered(longer * scale, shorter * scale).value * select(small, V(down), up), value);
      errors.raise(overflow, general & (value == infinity<T>()));
      errors.raise(underflow, general & (value < Format<T>::smallest_normal));
    }
    return value;
  }

 private:
  static KERNEL Attempt<T> ordered(V longer, V shorter) {
    constexpr T least = is_same<T, f32> ? 0x1p-98 : 0x1p-960;
    const Pair<T> square = exact_product(longer, longer);
    const V sum = mul_add(shorter, shorter, square.hi), root = balanced_sqrt(sum);
    const V residual = mul_add(shorter, shorter, mul_add(root, -root, square.hi)) + square.lo;

    // The correction is an ULP at most, so 1 / (2 root) to 5%, from the bits, is close enough.
    constexpr Unsigned<T> binade = Format<T>::fraction + 1, reflection = (2 * Format<T>::bias - 1) * binade;
    const V slope = from_bits(reflection - binade / 10 - bits(root));
    return {mul_add(residual, slope, root), outside(sum, least, Format<T>::largest)};
  }
};

}  // namespace fastmath
