#include "folding.hpp"

#include <atomic>
#include <cstring>
#include <new>
#include <optional>

#include "gather.hpp"
#include "polling.hpp"
#include "pool.hpp"
#include "scratch.hpp"

namespace fastmath {
namespace {

constexpr ptrdiff_t box_capacity = 8192;
constexpr ptrdiff_t enough_shares = 64, shares_per_thread = 3, least_boxes_in_a_part = 8;
constexpr ptrdiff_t most_partial_states = 1 << 15, most_partial_bytes = 64 << 20;

// So that no two threads write to one cache line.
ptrdiff_t padded(ptrdiff_t bytes) { return (bytes + 127) & -128; }

// The boxes that feed the same states are a group. Where groups are too few to share out, each is cut into parts,
// whose states are merged at the end.
struct Job {
  const Program& program;
  const Folding& folding;
  const Fold& fold;
  const Operands& operands;
  const Controls& controls;
  const int first_result, index_operand;
  Tiling tiling;
  Access term_access[max_terms];
  ptrdiff_t state_steps[max_dimensions];  // along each axis of a box
  ptrdiff_t state_count = 1, group_count = 1, boxes_in_a_group = 1, terms_of_a_result = 1, part_count = 1;
  ptrdiff_t bytes_of_states;
  int threads;
  std::optional<Scratch> partial_states;
  std::atomic<ptrdiff_t> next_share{0};
  std::atomic<int> errors{0};

  Job(const Program& program, const Folding& folding, const Operands& operands, const Controls& controls)
      : program(program), folding(folding), fold(*folding.fold), operands(operands), controls(controls),
        first_result(program.input_count), index_operand(first_result + folding.result_count),
        tiling(operands, index_operand + fold.takes_index, -1) {
    tiling.cut(box_capacity);
    for (int k = 0; k < tiling.dimensions; k++) {
      state_steps[k] = is_folded(k) ? 0 : state_count;
      if (is_folded(k)) terms_of_a_result *= tiling.axes[k].length;
      else state_count *= tiling.axes[k].extent;
      (is_folded(k) ? boxes_in_a_group : group_count) *= tiling.axes[k].boxes;
    }
    for (int t = 0; t < folding.term_count; t++) {
      const int term = folding.terms[t];
      term_access[t] = term < first_result ? tiling.access(term, program.values[term]) : Access::scattered;
    }
    bytes_of_states = is_tally() ? folding.table_size : fold.state_size * state_count;
    threads = threads_for(program, size(), controls.threads);
    if (!folding.scans) part_count = std::max<ptrdiff_t>(1, parts_worthwhile());
    if (part_count > 1) partial_states.emplace((share_count() - is_tally()) * padded(bytes_of_states));
  }

  ptrdiff_t size() const { return tiling.box_count * tiling.box_size; }
  ptrdiff_t share_count() const { return group_count * part_count; }
  bool is_tally() const { return fold.state_size == 0; }

  bool is_folded(int axis) const {
    const ptrdiff_t* const strides = tiling.axes[axis].strides;
    return fold.takes_index ? strides[index_operand] != 0 : strides[first_result] == 0;
  }

  // The parts fix the order of the terms, so the threads have a say only where that cannot show.
  ptrdiff_t parts_worthwhile() const {
    const ptrdiff_t for_threads = threads == 1 ? 1 : shares_per_thread * threads;
    const ptrdiff_t wanted = fold.is_in_any_order
                                 ? std::min(for_threads / group_count, boxes_in_a_group)
                                 : std::min(enough_shares / group_count, boxes_in_a_group / least_boxes_in_a_part);
    if (!is_tally()) return std::min(wanted, most_partial_states / (state_count * group_count));
    return std::min(wanted, std::min(2 * size(), most_partial_bytes) / bytes_of_states);  // each is cleared and merged
  }

  States states_in(char* memory) const { return {memory, state_count, bytes_of_states, folding.parameters}; }

  States states_of(ptrdiff_t share) const {
    if (is_tally() && share == 0) return states_in(operands.data[first_result]);
    return states_in(partial_states->data() + (share - is_tally()) * padded(bytes_of_states));
  }

  void locate(ptrdiff_t group, ptrdiff_t member, Box& box) const {
    ptrdiff_t index = 0, step = 1;
    for (int k = 0; k < tiling.dimensions; step *= tiling.axes[k++].boxes) {
      ptrdiff_t& left = is_folded(k) ? member : group;
      index += left % tiling.axes[k].boxes * step;
      left /= tiling.axes[k].boxes;
    }
    tiling.locate(index, box);
  }
};

// One thread's part in a job. Its scratch memory holds a box of each term and of each result, and then its states.
class Worker {
 public:
  Worker(Job& job, bool is_caller)
      : job_(job), program_(job.program), folding_(job.folding), fold_(job.fold), tiling_(job.tiling),
        poller_(is_caller ? job.controls.interrupted : nullptr), box_bytes_(padded(tiling_.box_size * widest())),
        scratch_((folding_.term_count + folding_.result_count) * box_bytes_ + fold_.state_size * job.state_count),
        box_(tiling_.operand_count()), data_(job.first_result + max_terms),
        strides_(std::size_t(job.first_result + max_terms) * tiling_.box_dimensions) {}

  void run() {
    const bool keeps_states = job_.part_count > 1 || job_.is_tally();
    for (ptrdiff_t share; (share = job_.next_share++) < job_.share_count();) {
      const ptrdiff_t group = share / job_.part_count, part = share % job_.part_count;
      const auto start_of = [&](ptrdiff_t part) { return job_.boxes_in_a_group * part / job_.part_count; };
      const States states = keeps_states ? job_.states_of(share) : job_.states_in(result_box(folding_.result_count));
      if (share > 0 || !job_.is_tally()) fold_.start(states);
      for (ptrdiff_t member = start_of(part); member < start_of(part + 1); member++) {
        if (poller_.is_interrupted(tiling_.box_size * program_.cost)) job_.errors |= was_interrupted;
        if (job_.errors & (was_interrupted | out_of_memory)) return;
        job_.locate(group, member, box_);
        run_box(states);
      }
      if (!keeps_states && !folding_.scans) store(states);
    }
  }

  void merge_parts() {
    for (ptrdiff_t group = 0; group < job_.group_count; group++) {
      const ptrdiff_t first = group * job_.part_count;
      for (ptrdiff_t part = 1; part < job_.part_count; part++) {
        watching([&] { fold_.merge(job_.states_of(first), job_.states_of(first + part)); });
      }
      job_.locate(group, 0, box_);
      if (!job_.is_tally()) store(job_.states_of(first));
    }
  }

 private:
  Job& job_;
  const Program& program_;
  const Folding& folding_;
  const Fold& fold_;
  const Tiling& tiling_;
  Poller poller_;
  const ptrdiff_t box_bytes_;
  Scratch scratch_;
  Box box_;
  SmallArray<char*> data_;
  SmallArray<ptrdiff_t, 64> strides_;

  int term_size(int term) const { return program_.values[folding_.terms[term]].size; }
  char* term_box(int term) const { return scratch_.data() + term * box_bytes_; }
  char* result_box(int result) const { return term_box(folding_.term_count + result); }

  int widest() const {
    int size = *std::max_element(folding_.result_sizes, folding_.result_sizes + folding_.result_count);
    for (int t = 0; t < folding_.term_count; t++) size = std::max(size, term_size(t));
    return size;
  }

  ptrdiff_t index_step(int axis) const {
    return fold_.takes_index ? tiling_.axes[axis].strides[job_.index_operand] : 0;
  }

  template <class Work> void watching(Work work) {
    if (fold_.has_errors) clear_hardware_errors();
    work();
    if (const int raised = fold_.has_errors ? hardware_errors() : 0) job_.errors |= raised;
  }

  void run_box(States states) {
    const bool has_rows = tiling_.box_dimensions > 1;
    Rows rows = {{}, result_box(0), has_rows ? box_.extents[1] : 1, box_.extents[0]};
    rows.state_step = has_rows ? job_.state_steps[1] : 0;
    rows.index_step = has_rows ? index_step(1) : 0, rows.index_step_in_row = index_step(0);
    if (fold_.takes_index) rows.index = box_.origins[job_.index_operand] - job_.operands.data[job_.index_operand];
    place_terms(rows);
    watching([&] { fold_rows(tiling_.box_dimensions - 1, states, rows); });
    if (folding_.scans) {
      move_box(Direction::scatter, tiling_, box_, job_.first_result, folding_.result_sizes[0], result_box(0));
    }
  }

  // A term that is an input is read where it lies, if it is packed there.
  void place_terms(Rows& rows) {
    const int dimensions = tiling_.box_dimensions;
    int operand = job_.first_result;
    for (int t = 0; t < folding_.term_count; t++) {
      const int value = folding_.terms[t];
      rows.terms[t] = job_.term_access[t] == Access::contiguous ? box_.origins[value] : term_box(t);
      if (value >= job_.first_result) {
        ptrdiff_t packed = term_size(t);
        for (int k = 0; k < dimensions; packed *= box_.extents[k++]) strides_[operand * dimensions + k] = packed;
        data_[operand++] = term_box(t);
      } else if (job_.term_access[t] != Access::contiguous) {
        move_box(Direction::gather, tiling_, box_, value, term_size(t), term_box(t));
      }
    }
    if (program_.steps.empty()) return;
    for (int i = 0; i < job_.first_result; i++) {
      data_[i] = box_.origins[i];
      for (int k = 0; k < dimensions; k++) strides_[i * dimensions + k] = tiling_.axes[k].strides[i];
    }
    const Controls alone = {1, nullptr, job_.controls.step_errors};
    if (execute(program_, {dimensions, box_.extents, data_.data(), strides_.data()}, alone) & out_of_memory) {
      job_.errors |= out_of_memory;
      rows.count = 0;
    }
  }

  // Moves the pointers of `rows` past the terms that it took.
  void fold_rows(int axis, States states, Rows& rows) {
    if (axis > 1) {
      const ptrdiff_t state = rows.state, index = rows.index;
      for (ptrdiff_t i = 0; i < box_.extents[axis]; i++) {
        rows.state = state + i * job_.state_steps[axis], rows.index = index + i * index_step(axis);
        fold_rows(axis - 1, states, rows);
      }
      return;
    }
    (job_.is_folded(0) ? fold_.across : fold_.along)(states, rows);
    for (int t = 0; t < folding_.term_count; t++) rows.terms[t] += rows.count * rows.length * term_size(t);
    rows.running += rows.count * rows.length * folding_.result_sizes[0];
  }

  void store(States states) {
    char* results[max_loop_outputs];
    for (int r = 0; r < folding_.result_count; r++) results[r] = result_box(r);
    watching([&] { fold_.finish(states, results, job_.terms_of_a_result); });
    for (int r = 0; r < folding_.result_count; r++) {
      scatter(r, tiling_.box_dimensions - 1, box_.origins[job_.first_result + r], results[r]);
    }
  }

  void scatter(int result, int axis, char* to, const char* from) {
    const int size = folding_.result_sizes[result];
    const ptrdiff_t step = tiling_.axes[axis].strides[job_.first_result + result];
    ptrdiff_t left = job_.is_folded(axis) ? 1 : box_.extents[axis];
    if (axis == 0 && step == size) return void(std::memcpy(to, from, left * size));
    for (; left--; to += step, from += job_.state_steps[axis] * size) {
      if (axis > 0) scatter(result, axis - 1, to, from);
      else if (size == 4) std::memcpy(to, from, 4);
      else if (size == 8) std::memcpy(to, from, 8);
      else std::memcpy(to, from, size);
    }
  }
};

void work(void* job, bool is_caller) try {
  Worker(*static_cast<Job*>(job), is_caller).run();
} catch (const std::bad_alloc&) {
  // It has claimed no share, so the threads that have memory do them all.
}

}  // namespace

int fold(const Program& program, const Folding& folding, const Operands& operands, const Controls& controls) noexcept {
  try {
    Job job(program, folding, operands, controls);
    const int threads = int(std::min<ptrdiff_t>(job.threads, job.share_count()));
    run_in_parallel(threads, work, &job, is_brief(program, job.size()));
    if (job.next_share == 0) return out_of_memory;
    if (job.part_count > 1 && !(job.errors & (was_interrupted | out_of_memory))) Worker(job, false).merge_parts();
    return job.errors;
  } catch (const std::bad_alloc&) {
    return out_of_memory;
  }
}

}  // namespace fastmath
