// Consecutive windows make a block. Each of them is some of the block's first terms, up to where its last window
// starts, and some of those after. So its state is the merge of two: one from a scan backwards, and one from a scan
// forwards. Nothing is ever taken out of a state, so a term leaves no trace once a window has passed it.
// Each lane of the fold's loops has a block of its own.
#include "sliding.hpp"

#include <algorithm>
#include <atomic>

#include "gather.hpp"
#include "pieces.hpp"
#include "scratch.hpp"
#include "small_array.hpp"

namespace fastmath {
namespace {

constexpr ptrdiff_t shortest_window = 32, least_terms = 1 << 15;
constexpr ptrdiff_t most_lanes = 64, shortest_block = 8, longest_block = 2048;
constexpr ptrdiff_t pitch = most_lanes + 8;  // of the rows of a box, which a power of two would crowd in the cache
constexpr int box_count = 2 + max_loop_outputs;  // the heads, the tails and the results
constexpr ptrdiff_t cost_of_a_window = 16;  // in terms of a plain fold

std::atomic<ptrdiff_t> fold_count;

// An axis along which blocks follow each other. `axis` is the operands', which is `by` times as fine.
struct Series {
  int axis;
  ptrdiff_t length, by;
};

struct Blocks {
  const Program& program;
  const Folding& folding;
  const Operands& operands;
  int window_axis, sliding_axis;
  ptrdiff_t first, length;  // the first window, and how many a block has
  Series series[max_dimensions];  // the first is that of the lanes
  int series_count = 0;

  int operand_count() const { return program.input_count + folding.result_count; }
  ptrdiff_t window() const { return operands.shape[window_axis]; }
  ptrdiff_t stride(int operand, int axis) const { return operands.strides[operand * operands.dimensions + axis]; }
  ptrdiff_t between_lanes(int operand) const { return stride(operand, series[0].axis) * series[0].by; }
};

// Up to `most_lanes` blocks.
class Piece {
 public:
  Piece(const Blocks& blocks, ptrdiff_t index, const Controls& controls)
      : blocks_(blocks), fold_(*blocks.folding.fold), controls_(controls), origins_(blocks.operand_count()),
        term_size_(blocks.program.values[blocks.folding.terms[0]].size),
        box_bytes_((blocks.length * pitch * std::max<ptrdiff_t>(term_size_, result_size(0)) + 63) & -64),
        state_bytes_((fold_.state_size * (most_lanes + fold_.width) + 63) & -64),
        scratch_(box_count * box_bytes_ + state_bytes_ + blocks.length * fold_.state_size * fold_.width),
        options_(blocks.folding.options) {
    options_.term_count = blocks.window();
    const ptrdiff_t groups = (blocks.series[0].length - 1) / most_lanes + 1, first_lane = index % groups * most_lanes;
    lanes_ = std::min(most_lanes, blocks.series[0].length - first_lane);
    for (int i = 0; i < blocks.operand_count(); i++) {
      origins_[i] = blocks.operands.data[i] + blocks.first * blocks.stride(i, blocks.sliding_axis);
      origins_[i] += first_lane * blocks.between_lanes(i);
      ptrdiff_t rest = index / groups;
      for (const Series* each = blocks.series + 1; each < blocks.series + blocks.series_count; rest /= each++->length) {
        origins_[i] += rest % each->length * each->by * blocks.stride(i, each->axis);
      }
    }
  }

  int run() {
    const ptrdiff_t length = blocks_.length, window = blocks_.window();
    const ptrdiff_t vectors = (lanes_ + fold_.width - 1) & -fold_.width;
    const States middles = {box(box_count), vectors, 0, &options_, unsure_};
    fold_.start(middles);
    for (ptrdiff_t at = length; at < window; at += length) {
      const ptrdiff_t count = std::min(length, window - at);
      gather(at, count, box(0)), fold_.along(middles, {{box(0)}, nullptr, count, vectors, pitch});
    }
    gather(0, length, box(0)), gather(window, length - 1, box(1));
    if (errors_) return errors_;
    auto* const spare = middles.memory + state_bytes_;
    errors_ = fold_.slide(middles, {box(0), box(1), {box(2), box(3)}, length, lanes_, pitch, spare});
    for (int r = 0; r < blocks_.folding.result_count; r++) {
      const int operand = blocks_.program.input_count + r, size = result_size(r);
      const ptrdiff_t step = blocks_.stride(operand, blocks_.sliding_axis);
      const Plane to = {origins_[operand], step, blocks_.between_lanes(operand)};
      const Plane from = {box(2 + r), pitch * size, size};
      if (to.row_stride == size) copy_between(to.flipped(), from.flipped(), length, lanes_, size);
      else copy_between(to, from, lanes_, length, size);
    }
    for (ptrdiff_t lane = 0; lane < lanes_; lane++) errors_ |= unsure_[lane] ? fold_plainly(lane) : 0;
    return errors_ & ~was_unsure;
  }

 private:
  const Blocks& blocks_;
  const Fold& fold_;
  const Controls& controls_;
  SmallArray<char*> origins_;
  const ptrdiff_t term_size_, box_bytes_, state_bytes_;
  Scratch scratch_;
  FoldOptions options_;
  ptrdiff_t lanes_;
  unsigned char unsure_[most_lanes] = {};
  int errors_ = 0;

  int result_size(int result) const { return blocks_.folding.result_sizes[result]; }
  char* box(int number) const { return scratch_.data() + number * box_bytes_; }

  // Some terms of each block, counted from its first.
  void gather(ptrdiff_t first, ptrdiff_t count, char* to) {
    const int inputs = blocks_.program.input_count;
    SmallArray<char*> data(inputs + 1);
    SmallArray<ptrdiff_t> strides(2 * inputs + 2);
    for (int i = 0; i < inputs; i++) {
      strides[2 * i] = blocks_.stride(i, blocks_.window_axis), strides[2 * i + 1] = blocks_.between_lanes(i);
      data[i] = origins_[i] + first * strides[2 * i];
    }
    const Plane packed = {to, term_size_, pitch * term_size_};
    if (const int term = blocks_.folding.terms[0]; term < inputs) {
      copy_between(packed, {data[term], strides[2 * term + 1], strides[2 * term]}, count, lanes_, int(term_size_));
    }
    if (blocks_.program.steps.empty()) return;
    data[inputs] = packed.data, strides[2 * inputs] = packed.row_stride, strides[2 * inputs + 1] = term_size_;
    const ptrdiff_t shape[] = {count, lanes_};
    const Controls alone = {1, nullptr, controls_.step_errors, false, controls_.ignored_errors};
    errors_ |= execute(blocks_.program, {2, shape, data.data(), strides.data()}, alone) & out_of_memory;
  }

  int fold_plainly(ptrdiff_t lane) const {
    const int count = blocks_.operand_count();
    SmallArray<char*> data(count);
    SmallArray<ptrdiff_t> strides(2 * count);
    for (int i = 0; i < count; i++) {
      data[i] = origins_[i] + lane * blocks_.between_lanes(i);
      strides[2 * i] = blocks_.stride(i, blocks_.sliding_axis);
      strides[2 * i + 1] = blocks_.stride(i, blocks_.window_axis);
    }
    const ptrdiff_t shape[] = {blocks_.length, blocks_.window()};
    return fold_by_boxes(blocks_.program, blocks_.folding, {2, shape, data.data(), strides.data()}, controls_);
  }
};

int fold_blocks(Blocks blocks, ptrdiff_t block_count, const Controls& controls) {
  const Operands& operands = blocks.operands;
  for (int axis = 0; axis < operands.dimensions; axis++) {
    if (axis == blocks.sliding_axis) blocks.series[blocks.series_count++] = {axis, block_count, blocks.length};
    else if (axis != blocks.window_axis) blocks.series[blocks.series_count++] = {axis, operands.shape[axis], 1};
  }
  // The lanes take an axis that fills them, and of those the one that lies closest together.
  const auto rank = [&](const Series& x) {
    return std::pair(-std::min(x.length, most_lanes / 2), std::abs(blocks.stride(0, x.axis) * x.by));
  };
  Series* const end = blocks.series + blocks.series_count;
  std::swap(*blocks.series, *std::min_element(blocks.series, end, [&](auto& a, auto& b) { return rank(a) < rank(b); }));
  ptrdiff_t count = (blocks.series[0].length - 1) / most_lanes + 1;
  for (const Series* each = blocks.series + 1; each < end; each++) count *= each->length;
  const ptrdiff_t lanes = std::min(blocks.series[0].length, most_lanes);
  const ptrdiff_t work = lanes * (blocks.length * cost_of_a_window + blocks.window());
  const int threads = std::min<ptrdiff_t>(threads_for(blocks.program, count * work, controls.threads), count);
  const auto run = [&](ptrdiff_t index, const Controls& each) { return Piece(blocks, index, each).run(); };
  return for_each_piece(count, work * blocks.program.cost, threads, controls, run);
}

}  // namespace

ptrdiff_t sliding_fold_count() noexcept { return fold_count; }

bool fold_sliding(const Program& program, const Folding& folding, const Operands& operands, const Controls& controls,
                  int& errors) {
  const Fold& fold = *folding.fold;
  if (operands.dimensions < 2 || !fold.slide || folding.term_count != 1 || folding.gives_states) return false;
  const auto stride = [&](int operand, int axis) { return operands.strides[operand * operands.dimensions + axis]; };
  int window_axis = -1, sliding_axis = -1;
  ptrdiff_t window_count = 1;
  for (int axis = 0; axis < operands.dimensions; axis++) {
    if (operands.shape[axis] == 1 || stride(program.input_count, axis)) window_count *= operands.shape[axis];
    else if (window_axis >= 0) return false;
    else window_axis = axis;
  }
  const ptrdiff_t window = window_axis < 0 ? 0 : operands.shape[window_axis];
  if (window < shortest_window || window * window_count < least_terms) return false;
  for (int axis = 0; axis < operands.dimensions; axis++) {
    bool slides = axis != window_axis && operands.shape[axis] >= 2 * shortest_block;
    for (int i = 0; i < program.input_count; i++) slides &= stride(i, axis) == stride(i, window_axis);
    if (slides) sliding_axis = axis;
  }
  if (sliding_axis < 0) return false;
  fold_count++;

  const ptrdiff_t count = operands.shape[sliding_axis];
  const ptrdiff_t filling_the_lanes = std::max(shortest_block, window_count / most_lanes);
  const ptrdiff_t length = std::min({window, count, longest_block, filling_the_lanes});
  Blocks blocks = {program, folding, operands, window_axis, sliding_axis, 0, length};
  errors = fold_blocks(blocks, count / length, controls);
  blocks.first = count / length * length, blocks.length = count % length;
  if (blocks.length && !(errors & (was_interrupted | out_of_memory))) errors |= fold_blocks(blocks, 1, controls);
  return true;
}

}  // namespace fastmath
