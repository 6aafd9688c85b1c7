// Runs several passes on a few rows at a time, so that the later ones find those rows in cache.
#pragma once
#include "folding.hpp"

namespace fastmath {

struct Pass {
  const Program* program;
  bool folds;
  Folding folding;
  std::vector<std::ptrdiff_t> shape, strides;  // as Operands has them
  std::vector<char*> data;
  std::vector<unsigned char> step_errors;
  int errors;  // the fold's own, or else all of the steps'
};

using Passes = std::vector<Pass>;

// `folding` is null for a pass that only maps, and `count` is that of the operands. Throws std::bad_alloc.
inline void defer(Passes& passes, const Program& program, const Folding* folding, const Operands& operands, int count) {
  passes.push_back({&program, folding != nullptr, folding ? *folding : Folding{},
                    {operands.shape, operands.shape + operands.dimensions},
                    {operands.strides, operands.strides + count * operands.dimensions},
                    {operands.data, operands.data + count},
                    std::vector<unsigned char>(program.steps.size())});
}

// Runs all of it, with no interruption. Returns `out_of_memory` or 0.
int run_pass(Pass&, int threads) noexcept;

// The first `leading` axes, which number the rows, are the same in every pass, and none folds them. A pass reads the
// results of earlier ones only in its own row. Returns `was_interrupted`, `out_of_memory` or 0.
int run_row_by_row(Passes&, int leading, const Controls&) noexcept;

}  // namespace fastmath
