// Reduces or scans along axes, box by box, with no array of the terms.
#pragma once
#include "_backends/fold.hpp"
#include "executor.hpp"

namespace fastmath {

struct Folding {
  const Fold* fold;
  bool scans;
  int term_count, result_count;
  int terms[max_terms];  // values of the program: its inputs, or its outputs in their order
  int result_sizes[max_loop_outputs];
  FoldOptions options;

  // The one result is then the state of the exact fold, so that it can be merged with those of other arrays.
  bool gives_states;

  // For a tally, whose one result is its state. It carries on from what that holds.
  const void* parameters;
  std::ptrdiff_t table_size;
};

// Operands are in the order inputs, results, and then the index if the fold takes one. A reduction's results have the
// stride 0 along its axes. The index is no memory: its strides count terms, and are 0 along the other axes.
//
// There is at least one term, and no result overlaps an input. Returns the fold's own error bits. The steps' are in
// `Controls::step_errors`.
int fold(const Program&, const Folding&, const Operands&, const Controls&) noexcept;

}  // namespace fastmath
