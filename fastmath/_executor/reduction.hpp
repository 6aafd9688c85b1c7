// Reduces a program's one output along axes, box by box, with no array of its elements.
#pragma once
#include "_backends/fold.hpp"
#include "executor.hpp"

namespace fastmath {

// The last operand receives the results, and its stride is 0 along each axis that is reduced. There is at least one
// element. The order of the terms follows from the shape and the strides, so the number of threads changes nothing.
// Returns the fold's own error bits. The steps' are in `Controls::step_errors`.
int reduce(const Program&, const Fold&, double divisor, const Operands&, const Controls&) noexcept;

}  // namespace fastmath
