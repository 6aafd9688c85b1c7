// cbrt and rsqrt, correctly rounded. A pair of float64 holds the midpoint's cube or square exactly.
#pragma once
#include "../roots/cbrt.hpp"
#include "../roots/rsqrt.hpp"
#include "correct.hpp"
#include "series.hpp"

namespace fastmath {

struct CorrectCbrt : Correct<Cbrt, WholeFormula<Cbrt>, 51, CorrectCbrt> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine(x), Fine::product(m * m, m)); }
};

struct CorrectRsqrt : Correct<Rsqrt, WholeFormula<Rsqrt>, 51, CorrectRsqrt> {
  static KERNEL F64 excess(F64 x, F64 m) { return difference(fine(1), Fine::product(m * m, x)); }
};

}  // namespace fastmath
