#include "row_by_row.hpp"

#include <algorithm>

#include "pieces.hpp"
#include "small_array.hpp"

namespace fastmath {
namespace {

using std::ptrdiff_t;

constexpr ptrdiff_t bytes_in_cache = 128 << 10;

ptrdiff_t product(const std::vector<ptrdiff_t>& shape, int first) {
  ptrdiff_t count = 1;
  for (std::size_t k = first; k < shape.size(); k++) count *= shape[k];
  return count;
}

int run_on(const Operands& operands, Pass& pass, Controls each) {
  each.step_errors = pass.step_errors.data();
  const Program& program = *pass.program;
  const int errors = pass.folds ? fold(program, pass.folding, operands, each) : execute(program, operands, each);
  if (errors & (was_interrupted | out_of_memory)) return errors;
  if (errors) __atomic_fetch_or(&pass.errors, errors, __ATOMIC_RELAXED);
  return 0;
}

}  // namespace

int run_pass(Pass& pass, int threads) noexcept {
  return run_on({int(pass.shape.size()), pass.shape.data(), pass.data.data(), pass.strides.data()}, pass, {threads});
}

int run_row_by_row(Passes& passes, int leading, const Controls& controls) noexcept {
  const auto is_smaller = [](const Pass& a, const Pass& b) { return product(a.shape, 0) < product(b.shape, 0); };
  const Pass& largest = *std::max_element(passes.begin(), passes.end(), is_smaller);
  const std::vector<ptrdiff_t>& shape = largest.shape;
  const ptrdiff_t size = product(shape, 0);
  ptrdiff_t element_size = 1, cost = 0;
  for (const Value& value : largest.program->values) element_size = std::max<ptrdiff_t>(element_size, value.size);
  for (const Pass& pass : passes) cost += pass.program->cost;
  const int threads = threads_for(*largest.program, size * passes.size(), controls.threads);

  // A piece is a range of the axis `cut`, at one place on each axis before it.
  const ptrdiff_t capacity = bytes_in_cache / element_size;
  int cut = 0;
  while (cut + 1 < leading && product(shape, cut + 1) > capacity) cut++;
  const ptrdiff_t below = product(shape, cut + 1), extent = std::max<ptrdiff_t>(1, capacity / below);
  const ptrdiff_t ranges = (shape[cut] + extent - 1) / extent, count = size / product(shape, cut) * ranges;

  const auto run_piece = [&](ptrdiff_t piece, Controls each) {
    ptrdiff_t starts[max_dimensions], lengths[max_dimensions];
    starts[cut] = piece % ranges * extent, piece /= ranges;
    for (int k = cut - 1; k >= 0; piece /= shape[k--]) starts[k] = piece % shape[k];
    for (Pass& pass : passes) {
      const int dimensions = int(pass.shape.size());
      SmallArray<char*> data(pass.data.size());
      for (std::size_t i = 0; i < pass.data.size(); i++) {
        data[i] = pass.data[i];
        for (int k = 0; k <= cut; k++) data[i] += starts[k] * pass.strides[i * dimensions + k];
      }
      for (int k = 0; k < dimensions; k++) lengths[k] = k < cut ? 1 : pass.shape[k];
      lengths[cut] = std::min(extent, shape[cut] - starts[cut]);
      const Operands operands = {dimensions, lengths, data.data(), pass.strides.data()};
      each.streams = &pass == &passes.back() && product(pass.shape, 0) * element_size >= streaming_bytes;
      if (const int stopped = run_on(operands, pass, each)) return stopped;
    }
    return 0;
  };
  return for_each_piece(count, extent * below * cost, threads, controls, run_piece) & (was_interrupted | out_of_memory);
}

}  // namespace fastmath
