// Reduces overlapping windows, in a time that hardly grows with their length.
#pragma once
#include "folding.hpp"

namespace fastmath {

// Returns false, having done nothing, unless the one folded axis is long and moves every input as a kept one does.
// Throws std::bad_alloc.
bool fold_sliding(const Program&, const Folding&, const Operands&, const Controls&, int& errors);

// How many folds have slid. Their results cannot tell.
std::ptrdiff_t sliding_fold_count() noexcept;

// The way of `fold` for any other operands.
int fold_by_boxes(const Program&, const Folding&, const Operands&, const Controls&) noexcept;

}  // namespace fastmath
