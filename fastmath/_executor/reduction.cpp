#include "reduction.hpp"

#include <atomic>
#include <cstring>
#include <memory>
#include <new>

#include "polling.hpp"
#include "pool.hpp"
#include "scratch.hpp"
#include "tiling.hpp"

namespace fastmath {
namespace {

constexpr ptrdiff_t box_capacity = 8192, entry_bytes = 8;
constexpr ptrdiff_t enough_shares = 64, least_boxes_in_a_part = 8, most_partial_states = 1 << 15;

// The boxes that feed the same results are a group. Where groups are too few to share out, each is cut into parts,
// whose states are merged at the end.
struct Reduction {
  const Program& program;
  const Fold& fold;
  const double divisor;
  const Controls& controls;
  const int target;
  Tiling tiling;
  ptrdiff_t state_steps[max_dimensions];  // in entries, along each axis of a box
  ptrdiff_t state_count = 1, group_count = 1, boxes_in_a_group = 1, part_count;
  std::unique_ptr<char[]> partial_states;
  std::atomic<ptrdiff_t> next_share{0};
  std::atomic<int> errors{0};

  Reduction(const Program& program, const Fold& fold, double divisor, const Operands& operands,
            const Controls& controls)
      : program(program), fold(fold), divisor(divisor), controls(controls), target(program.input_count),
        tiling(operands, target + 1, -1) {
    tiling.cut(box_capacity);
    for (int k = 0; k < tiling.dimensions; k++) {
      state_steps[k] = is_reduced(k) ? 0 : state_count;
      if (!is_reduced(k)) state_count *= tiling.axes[k].extent;
      (is_reduced(k) ? boxes_in_a_group : group_count) *= tiling.axes[k].boxes;
    }
    part_count = std::max<ptrdiff_t>(1, std::min({enough_shares / group_count, boxes_in_a_group / least_boxes_in_a_part,
                                                  most_partial_states / (state_count * group_count)}));
    if (part_count > 1) partial_states.reset(new char[share_count() * bytes_of_states()]);
  }

  bool is_reduced(int axis) const { return tiling.axes[axis].strides[target] == 0; }
  ptrdiff_t share_count() const { return group_count * part_count; }
  ptrdiff_t bytes_of_states() const { return 2 * entry_bytes * state_count; }
  States states_in(char* memory) const { return {memory, memory + entry_bytes * state_count}; }
  States states_of(ptrdiff_t share) const { return states_in(partial_states.get() + share * bytes_of_states()); }

  void locate(ptrdiff_t group, ptrdiff_t member, Box& box) const {
    ptrdiff_t index = 0, step = 1;
    for (int k = 0; k < tiling.dimensions; step *= tiling.axes[k++].boxes) {
      ptrdiff_t& left = is_reduced(k) ? member : group;
      index += left % tiling.axes[k].boxes * step;
      left /= tiling.axes[k].boxes;
    }
    tiling.locate(index, box);
  }
};

class Reducer {
 public:
  Reducer(Reduction& job, bool is_caller)
      : job_(job), tiling_(job.tiling), fold_(job.fold), size_(job.program.values[job.program.outputs[0]].size),
        poller_(is_caller ? job.controls.interrupted : nullptr),
        scratch_(box_capacity * entry_bytes + job.bytes_of_states()), box_(job.target + 1), data_(job.target + 1),
        strides_(std::size_t(job.target + 1) * tiling_.box_dimensions) {}

  void run() {
    const States states = job_.states_in(scratch_.data() + box_capacity * entry_bytes);
    for (ptrdiff_t share; (share = job_.next_share++) < job_.share_count();) {
      const ptrdiff_t group = share / job_.part_count, part = share % job_.part_count;
      const auto start_of = [&](ptrdiff_t part) { return job_.boxes_in_a_group * part / job_.part_count; };
      fold_.start(states, job_.state_count);
      for (ptrdiff_t member = start_of(part); member < start_of(part + 1); member++) {
        if (poller_.is_interrupted(tiling_.box_size * job_.program.cost)) job_.errors |= was_interrupted;
        if (job_.errors & (was_interrupted | out_of_memory)) return;
        job_.locate(group, member, box_);
        compute_box();
        watching([&] { fold_box(tiling_.box_dimensions - 1, states, scratch_.data()); });
      }
      if (job_.part_count == 1) store(states);
      else std::memcpy(job_.states_of(share).totals, states.totals, job_.bytes_of_states());
    }
  }

  void merge_parts() {
    for (ptrdiff_t group = 0; group < job_.group_count; group++) {
      const ptrdiff_t first = group * job_.part_count;
      for (ptrdiff_t part = 1; part < job_.part_count; part++) {
        watching([&] { fold_.merge(job_.states_of(first), job_.states_of(first + part), job_.state_count); });
      }
      job_.locate(group, 0, box_);
      store(job_.states_of(first));
    }
  }

 private:
  Reduction& job_;
  const Tiling& tiling_;
  const Fold& fold_;
  const int size_;
  Poller poller_;
  Scratch scratch_;
  Box box_;
  SmallArray<char*> data_;
  SmallArray<ptrdiff_t, 64> strides_;

  template <class Work> void watching(Work work) {
    if (fold_.has_errors) clear_hardware_errors();
    work();
    if (const int raised = fold_.has_errors ? hardware_errors() : 0) job_.errors |= raised;
  }

  // Into scratch memory, packed.
  void compute_box() {
    const int dimensions = tiling_.box_dimensions;
    char** const data = data_.data();
    ptrdiff_t *const strides = strides_.data(), packed = size_;
    std::copy_n(box_.origins.data(), job_.target, data);
    data[job_.target] = scratch_.data();
    for (int k = 0; k < dimensions; packed *= box_.extents[k++]) {
      for (int i = 0; i < job_.target; i++) strides[i * dimensions + k] = tiling_.axes[k].strides[i];
      strides[job_.target * dimensions + k] = packed;
    }
    const Controls alone = {1, nullptr, job_.controls.step_errors};
    const int errors = execute(job_.program, {dimensions, box_.extents, data, strides}, alone);
    if (errors & out_of_memory) job_.errors |= out_of_memory;
  }

  // Returns the end of the elements that it took.
  const char* fold_box(int axis, States states, const char* elements) {
    if (axis > 1) {
      for (ptrdiff_t i = 0; i < box_.extents[axis]; i++) {
        elements = fold_box(axis - 1, states.at(i * job_.state_steps[axis] * fold_.state_size), elements);
      }
      return elements;
    }
    const Rows rows = {elements, axis ? box_.extents[1] : 1, box_.extents[0], axis ? job_.state_steps[1] : 0};
    (job_.is_reduced(0) ? fold_.across : fold_.along)(states, rows);
    return elements + rows.count * rows.length * size_;
  }

  void store(States states) {
    watching([&] { fold_.finish(scratch_.data(), states, job_.state_count, job_.divisor); });
    scatter(tiling_.box_dimensions - 1, box_.origins[job_.target], scratch_.data());
  }

  void scatter(int axis, char* to, const char* from) {
    const ptrdiff_t to_step = tiling_.axes[axis].strides[job_.target], from_step = job_.state_steps[axis] * size_;
    for (ptrdiff_t left = job_.is_reduced(axis) ? 1 : box_.extents[axis]; left--; to += to_step, from += from_step) {
      if (axis > 0) scatter(axis - 1, to, from);
      else if (size_ == 4) std::memcpy(to, from, 4);
      else std::memcpy(to, from, 8);
    }
  }
};

void work(void* job, bool is_caller) try {
  Reducer(*static_cast<Reduction*>(job), is_caller).run();
} catch (const std::bad_alloc&) {
  // It has claimed no share, so the threads that have memory do them all.
}

}  // namespace

int reduce(const Program& program, const Fold& fold, double divisor, const Operands& operands,
           const Controls& controls) noexcept try {
  Reduction job(program, fold, divisor, operands, controls);
  const ptrdiff_t count = job.tiling.box_count * job.tiling.box_size;
  const int threads = threads_for(program, count, controls.threads);
  run_in_parallel(int(std::min<ptrdiff_t>(threads, job.share_count())), work, &job, is_brief(program, count));
  if (job.next_share == 0) return out_of_memory;
  if (job.part_count > 1 && !(job.errors & (was_interrupted | out_of_memory))) Reducer(job, false).merge_parts();
  return job.errors;
} catch (const std::bad_alloc&) {
  return out_of_memory;
}

}  // namespace fastmath
