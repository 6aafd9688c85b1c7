// A few functions to about 90 bits, from their Taylor series in pairs of float64. They are slow, and seldom needed.
#pragma once
#include "../special/precise.hpp"

namespace fastmath {

using Fine = Precise<f64>;

// After a sum that may have cancelled, this makes the low part small again.
KERNEL Fine tidied(Fine x) { return Fine::of(exact_sum(x.hi, x.lo)); }

KERNEL Fine fine(F64 x) { return {x, 0}; }
KERNEL F64 difference(Fine a, Fine b) { return (a - b).rounded(); }

// first + first z / d(1) + first z^2 / (d(1) d(2)) + ..., where d(n) = a n^2 + b n. If it `integrates`, the n-th term
// is also divided by 2n + 1.
inline OUT_OF_LINE Fine series(Fine first, Fine z, int a, int b, int count, bool integrates = false) {
  Fine sum = first, term = first;
  for (int n = 1; n <= count; n++) {
    term = tidied(term * z * Fine::inverse(f64((a * n + b) * n)));
    sum = tidied(sum + (integrates ? term * Fine::inverse(f64(2 * n + 1)) : term));
  }
  return sum;
}

// For |r| up to pi.
KERNEL Fine fine_cos(Fine r) { return series(fine(1), -(r * r), 4, -2, 22); }
KERNEL Fine fine_sin(Fine r) { return series(r, -(r * r), 4, 2, 22); }

}  // namespace fastmath
