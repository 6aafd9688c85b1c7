// Reduces or scans along axes, box by box, with no array of the terms.
#pragma once
#include <cstring>

#include "fold.hpp"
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

constexpr std::ptrdiff_t longest_short_row = 8192, longest_short_scan = 256;

// Folds one packed row of terms into one result, or scans it, with none of the planning that `fold` does.
// Returns false if there is anything to report, which is left to `fold`.
inline bool fold_short_row(const Folding& folding, const char* terms, std::ptrdiff_t length, char* result) {
  const Fold& fold = *folding.fold;
  alignas(64) char memory[2048], results[(longest_short_scan + widest_fold) * sizeof(long double)];
  if (length > (folding.scans ? longest_short_scan : longest_short_row)) return false;
  if (fold.state_size * (1 + fold.width) > int(sizeof memory)) return false;
  FoldOptions options = folding.options;
  options.term_count = length;
  unsigned char unsure;
  char* const found = results;
  const States states = {memory, 1, 0, &options, &unsure};
  const Rows row = {{terms}, folding.scans ? found : nullptr, 1, length, length, 0, 0, 0, 0, 1, true, true};
  if (fold.across(states, row) || (!folding.scans && fold.finish(states, &found))) return false;
  return std::memcpy(result, found, folding.result_sizes[0] * (folding.scans ? length : 1)), true;
}

}  // namespace fastmath
