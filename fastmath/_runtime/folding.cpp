#include "folding.hpp"

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include "fold_boxes.hpp"
#include "gather.hpp"
#include "pieces.hpp"
#include "scratch.hpp"
#include "sliding.hpp"

namespace fastmath {
namespace {

constexpr ptrdiff_t largest_box = 1 << 16;
constexpr ptrdiff_t enough_shares = 64, shares_per_thread = 3, least_boxes_in_a_part = 8;
constexpr ptrdiff_t most_partial_states = 1 << 15, most_partial_bytes = 64 << 20;
// An exact fold takes about this many times as long. Starting it takes as long as it does for this many terms.
constexpr ptrdiff_t cost_of_exactness = 8, terms_of_a_start = 2048;
constexpr int has_stopped = was_interrupted | out_of_memory;

// So that no two threads write to one cache line.
ptrdiff_t padded(ptrdiff_t bytes) { return (bytes + 127) & -128; }

// Where groups are too few to share out, each is cut into parts, whose states are merged. A scan then needs two rounds:
// the first finds the state that each part starts from.
struct Job {
  const Program& program;
  const Folding& folding;
  const Fold& fold;
  const Operands& operands;
  const Controls& controls;
  FoldBoxes boxes;
  FoldOptions options;
  ptrdiff_t part_count = 1, bytes_of_states;
  int threads;
  bool is_scanning;
  std::optional<Scratch> partial_states;
  std::atomic<ptrdiff_t> next_share{0};
  std::atomic<int> errors{0};
  std::mutex guard_of_unsure;
  std::map<ptrdiff_t, std::vector<unsigned char>> unsure;  // a byte for each state of the groups that have any

  Job(const Program& program, const Folding& folding, const Operands& operands, const Controls& controls)
      : program(program), folding(folding), fold(*folding.fold), operands(operands), controls(controls),
        boxes(program, folding, operands), options(folding.options) {
    threads = threads_for(program, size() * (fold.is_exact ? cost_of_exactness : 1), controls.threads);
    boxes.cut(threads == 1 ? largest_box : std::min(largest_box, size() / (shares_per_thread * threads)));
    options.term_count = boxes.terms_of_a_result;
    bytes_of_states = is_tally() ? folding.table_size : fold.state_size * (boxes.most_states + fold.width);
    if (!boxes.needs_states) bytes_of_states = 0;
    part_count = std::max<ptrdiff_t>(1, parts_worthwhile());
    is_scanning = folding.scans && part_count == 1;
    if (part_count > 1) partial_states.emplace((share_count() - is_tally()) * padded(bytes_of_states));
  }

  ptrdiff_t size() const {
    ptrdiff_t count = 1;
    for (int k = 0; k < boxes.dimensions; k++) count *= boxes.axes[k].length;
    return count;
  }

  ptrdiff_t share_count() const { return boxes.group_count * part_count; }
  bool is_tally() const { return fold.state_size == 0; }

  // A tally of floats depends on its parts, so the threads have no say in those.
  ptrdiff_t parts_worthwhile() const {
    const bool is_shared_out = threads == 1 || (folding.scans && boxes.group_count >= threads);
    const ptrdiff_t for_threads = is_shared_out ? 1 : shares_per_thread * threads;
    if (fold.is_in_any_order && for_threads == 1) return 1;
    const ptrdiff_t in_a_group = boxes.boxes_in_a_group;
    const ptrdiff_t wanted = fold.is_in_any_order ? std::min(for_threads / boxes.group_count, in_a_group)
                                                  : std::min(enough_shares, in_a_group / least_boxes_in_a_part);
    if (!is_tally()) return std::min(wanted, most_partial_states / (boxes.most_states * boxes.group_count));
    return std::min(wanted, std::min(2 * boxes.box_count * boxes.box_size, most_partial_bytes) / bytes_of_states);
  }

  char* memory_of(ptrdiff_t share) const {
    if (is_tally() && share == 0) return operands.data[boxes.first_result];
    return partial_states->data() + (share - is_tally()) * padded(bytes_of_states);
  }
};

// One thread's part in a job. Its scratch memory holds a box of each term and of each result, and then its states.
class Worker {
 public:
  Worker(Job& job, bool is_caller)
      : job_(job), program_(job.program), folding_(job.folding), fold_(job.fold), boxes_(job.boxes),
        poller_(is_caller ? job.controls.interrupted : nullptr),
        box_bytes_(padded((boxes_.box_size + widest_fold) * widest())), unsure_bytes_(padded(boxes_.most_states)),
        scratch_((folding_.term_count + folding_.result_count) * box_bytes_ + unsure_bytes_ +
                 (job.is_tally() ? 0 : job.bytes_of_states)),
        box_(boxes_.operand_count()), data_(boxes_.first_result + max_terms),
        strides_(std::size_t(boxes_.first_result + max_terms) * boxes_.box_dimensions) {
    std::memset(unsure(), 0, boxes_.most_states);
    for (int t = 0; t < folding_.term_count; t++) {
      const int term = folding_.terms[t];
      is_packed_[t] = term < boxes_.first_result && boxes_.access(term, program_.values[term]) == Access::contiguous;
      has_rows_in_place_[t] = boxes_.has_rows_in_place(t);
    }
  }

  void run() {
    for (ptrdiff_t share; (share = job_.next_share++) < job_.share_count();) {
      const ptrdiff_t group = share / job_.part_count, part = share % job_.part_count;
      // The first round of a scan leaves each part's state for the next part.
      const bool is_for_next = folding_.scans && !job_.is_scanning;
      if (is_for_next && part == job_.part_count - 1) continue;
      const bool keeps_states = job_.part_count > 1 || job_.is_tally();
      char* const memory = keeps_states ? job_.memory_of(share + is_for_next) : own_states();
      const bool has_begun = job_.is_tally() ? share == 0 : job_.is_scanning && part > 0;
      const ptrdiff_t first = boxes_.boxes_in_a_group * part / job_.part_count;
      const ptrdiff_t end = boxes_.boxes_in_a_group * (part + 1) / job_.part_count;
      for (ptrdiff_t member = first; member < end; member++) {
        if (poller_.is_interrupted(boxes_.box_size * program_.cost)) job_.errors |= was_interrupted;
        if (job_.errors & has_stopped) return;
        locate(group, member);
        run_box(states_in(memory), member == first && !has_begun);
      }
      if (!keeps_states && !folding_.scans) store(states_in(memory));
      report(group);
    }
  }

  void merge_parts() {
    for (ptrdiff_t group = 0; group < boxes_.group_count; group++) {
      const auto of_part = [&](ptrdiff_t part) { return states_in(job_.memory_of(group * job_.part_count + part)); };
      locate(group, 0);
      for (ptrdiff_t part = 1; part < job_.part_count; part++) {
        if (!folding_.scans) fold_.merge(of_part(0), of_part(part));
        else if (part > 1) fold_.merge(of_part(part), of_part(part - 1));
      }
      if (!job_.is_tally() && !folding_.scans) store(of_part(0)), report(group);
    }
  }

 private:
  Job& job_;
  const Program& program_;
  const Folding& folding_;
  const Fold& fold_;
  const FoldBoxes& boxes_;
  Poller poller_;
  const ptrdiff_t box_bytes_, unsure_bytes_;
  Scratch scratch_;
  Box box_;
  SmallArray<char*> data_;
  SmallArray<ptrdiff_t, 64> strides_;
  bool is_packed_[max_terms], has_rows_in_place_[max_terms];
  ptrdiff_t state_count_, state_steps_[max_dimensions], term_steps_[max_dimensions];  // along each axis of the box
  int errors_ = 0;

  int term_size(int term) const { return program_.values[folding_.terms[term]].size; }
  char* term_box(int term) const { return scratch_.data() + term * box_bytes_; }
  char* result_box(int result) const { return term_box(folding_.term_count + result); }
  unsigned char* unsure() const { return reinterpret_cast<unsigned char*>(result_box(folding_.result_count)); }
  char* own_states() const { return result_box(folding_.result_count) + unsure_bytes_; }

  States states_in(char* memory) const {
    const void* const parameters = job_.is_tally() ? folding_.parameters : &job_.options;
    return {memory, state_count_, job_.bytes_of_states, parameters, unsure()};
  }

  int widest() const {
    int size = *std::max_element(folding_.result_sizes, folding_.result_sizes + folding_.result_count);
    for (int t = 0; t < folding_.term_count; t++) size = std::max(size, term_size(t));
    return size;
  }

  ptrdiff_t index_step(int axis) const {
    return fold_.takes_index ? boxes_.axes[axis].strides[boxes_.index_operand] : 0;
  }

  void locate(ptrdiff_t group, ptrdiff_t member) {
    boxes_.locate(group, member, box_);
    state_count_ = 1;
    for (int k = 0; k < boxes_.box_dimensions; k++) {
      state_steps_[k] = boxes_.is_folded(k) ? 0 : state_count_;
      state_count_ *= boxes_.is_folded(k) ? 1 : box_.extents[k];
    }
  }

  void report(ptrdiff_t group) {
    if (errors_ & was_unsure) {
      const std::lock_guard<std::mutex> lock(job_.guard_of_unsure);
      const auto [kept, is_new] = job_.unsure.try_emplace(group, unsure(), unsure() + state_count_);
      for (ptrdiff_t state = 0; !is_new && state < state_count_; state++) kept->second[state] |= unsure()[state];
      std::memset(unsure(), 0, state_count_);
    }
    if (errors_ &= ~was_unsure) job_.errors |= errors_;
  }

  void run_box(States states, bool is_first) {
    const int row_axis = boxes_.row_axis, dimensions = boxes_.box_dimensions;
    Rows rows = {{}, job_.is_scanning ? result_box(0) : nullptr, 1, 1};
    for (int k = 0; k < std::min(row_axis, dimensions); k++) rows.length *= box_.extents[k];
    if (!place_terms(rows)) return;
    rows.step = rows.length, rows.index_step_in_row = index_step(0);
    if (row_axis < dimensions) {
      rows.count = box_.extents[row_axis], rows.step = term_steps_[row_axis];
      rows.state_step = state_steps_[row_axis], rows.index_step = index_step(row_axis);
    }
    if (fold_.takes_index) rows.index = box_.origins[boxes_.index_operand] - boxes_.origin(boxes_.index_operand);
    rows.starts = is_first && dimensions <= row_axis + 1 && !job_.is_tally();
    rows.starts &= !job_.is_scanning || boxes_.is_across || fold_.is_exact;
    rows.ends = boxes_.boxes_in_a_group == 1;
    if (!boxes_.needs_states && !folding_.scans) rows.results = place_of_result(0);
    if (is_first && !rows.starts) fold_.start(states);
    fold_rows(dimensions - 1, states, rows);
    if (!job_.is_scanning) return;
    const int output = boxes_.first_result, size = folding_.result_sizes[0];
    if (boxes_.access(output, {size, 1, 0}) != Access::contiguous) {
      return move_box(Direction::scatter, boxes_, box_, output, size, result_box(0));
    }
    std::memcpy(box_.origins[output], result_box(0), box_.count * size);
  }

  // A term that is an input is read where it lies, if the loops can. Returns false if memory ran out.
  bool place_terms(Rows& rows) {
    const int dimensions = boxes_.box_dimensions;
    const bool fills_vectors = rows.length >= fold_.width;
    const bool is_never_overrun = boxes_.is_across || (boxes_.has_narrow_rows && box_.count >= fold_.width);
    int operand = boxes_.first_result;
    for (int t = 0; t < folding_.term_count; t++) {
      const int value = folding_.terms[t], size = term_size(t);
      const bool is_packed = is_packed_[t] && (fills_vectors || is_never_overrun);
      const bool is_strided = !is_packed && has_rows_in_place_[t] && fills_vectors;
      rows.terms[t] = is_packed || is_strided ? box_.origins[value] : term_box(t);
      for (ptrdiff_t k = 0, packed = 1; k < dimensions; packed *= box_.extents[k++]) {
        term_steps_[k] = is_strided ? boxes_.axes[k].strides[value] / size : packed;
        strides_[operand * dimensions + k] = packed * size;
      }
      if (value >= boxes_.first_result) data_[operand++] = term_box(t);
      else if (rows.terms[t] == term_box(t)) move_box(Direction::gather, boxes_, box_, value, size, term_box(t));
    }
    if (program_.steps.empty()) return true;
    for (int i = 0; i < boxes_.first_result; i++) {
      data_[i] = box_.origins[i];
      for (int k = 0; k < dimensions; k++) strides_[i * dimensions + k] = boxes_.axes[k].strides[i];
    }
    const Controls alone = {1, nullptr, job_.controls.step_errors, false, job_.controls.ignored_errors};
    const Operands operands = {dimensions, box_.extents, data_.data(), strides_.data()};
    const int stopped = execute(program_, operands, alone) & has_stopped;
    if (stopped) job_.errors |= stopped;
    return !stopped;
  }

  void fold_rows(int axis, States states, const Rows& rows) {
    if (axis <= boxes_.row_axis) return void(errors_ |= (boxes_.is_across ? fold_.across : fold_.along)(states, rows));
    ptrdiff_t packed = 1;
    for (int k = 0; k < axis; k++) packed *= box_.extents[k];
    Rows next = rows;
    for (ptrdiff_t i = 0; i < box_.extents[axis]; i++) {
      for (int t = 0; t < folding_.term_count; t++) {
        next.terms[t] = rows.terms[t] + i * term_steps_[axis] * term_size(t);
      }
      if (rows.running) next.running = rows.running + i * packed * folding_.result_sizes[0];
      next.state = rows.state + i * state_steps_[axis], next.index = rows.index + i * index_step(axis);
      fold_rows(axis - 1, states, next);
    }
  }

  // The loops write whole vectors.
  bool has_room_in_place(int result) const {
    const ptrdiff_t size = folding_.result_sizes[result];
    for (int k = 0; k < boxes_.box_dimensions; k++) {
      if (boxes_.axes[k].strides[boxes_.first_result + result] != state_steps_[k] * size) return false;
    }
    return state_count_ % fold_.width == 0;
  }

  char* place_of_result(int result) const {
    return has_room_in_place(result) ? box_.origins[boxes_.first_result + result] : result_box(result);
  }

  void store(States states) {
    const int last = boxes_.box_dimensions - 1, first = boxes_.first_result;
    if (folding_.gives_states) return scatter(first, fold_.state_size, last, box_.origins[first], states.memory);
    char* results[max_loop_outputs];
    for (int r = 0; r < folding_.result_count; r++) results[r] = place_of_result(r);
    if (boxes_.needs_states) errors_ |= fold_.finish(states, results);
    for (int r = 0; r < folding_.result_count; r++) {
      if (results[r] != result_box(r)) continue;
      scatter(first + r, folding_.result_sizes[r], last, box_.origins[first + r], results[r]);
    }
  }

  void scatter(int operand, int size, int axis, char* to, const char* from) {
    const ptrdiff_t step = boxes_.axes[axis].strides[operand];
    ptrdiff_t left = boxes_.is_folded(axis) ? 1 : box_.extents[axis];
    const bool is_innermost = axis == 0 || state_steps_[axis] == 1;
    if (is_innermost && step == size) return void(std::memcpy(to, from, left * size));
    for (; left--; to += step, from += state_steps_[axis] * size) {
      if (!is_innermost) scatter(operand, size, axis - 1, to, from);
      else if (size == 4) std::memcpy(to, from, 4);
      else if (size == 8) std::memcpy(to, from, 8);
      else std::memcpy(to, from, size);
    }
  }
};

void work(void* argument, bool is_caller) {
  Job& job = *static_cast<Job*>(argument);
  bool has_memory = false;
  try {
    Worker worker(job, is_caller);
    has_memory = true;
    worker.run();
  } catch (const std::bad_alloc&) {
    // If it has claimed no share, the threads that have memory do them all.
    if (has_memory) job.errors |= out_of_memory;
  }
}

void run_round(Job& job) {
  const int threads = int(std::min<ptrdiff_t>(job.threads, job.share_count()));
  job.next_share = 0;
  run_in_parallel(threads, work, &job, is_brief(job.program, job.size()));
  if (job.next_share == 0) job.errors |= out_of_memory;
}

// Some of a group's results: those from `first` to before `end` along one axis, and all along the others.
struct Stretch {
  ptrdiff_t group;
  int axis;
  ptrdiff_t first, end;
};

// They hold every unsure result, and the sure ones between which it would take longer to start again.
std::vector<Stretch> unsure_stretches(const Job& job, ptrdiff_t& term_count) {
  const FoldBoxes& boxes = job.boxes;
  std::vector<Stretch> stretches;
  Box box(boxes.operand_count());
  for (const auto& [group, bytes] : job.unsure) {
    const unsigned char* const marks = bytes.data();
    boxes.locate(group, 0, box);
    int axis = boxes.dimensions - 1;
    while (axis >= 0 && (boxes.is_folded(axis) || box.extents[axis] == 1)) axis--;
    const ptrdiff_t count = bytes.size(), slab = axis < 0 ? 1 : count / box.extents[axis];
    const ptrdiff_t for_a_start = terms_of_a_start / boxes.terms_of_a_result + 1;
    const ptrdiff_t gap = std::max({for_a_start, slab, boxes.is_across ? 1 : ptrdiff_t(job.fold.width)});
    const auto next_from = [=](ptrdiff_t at) { return std::find(marks + at, marks + count, 1) - marks; };
    for (ptrdiff_t first = next_from(0), last; first < count; first = next_from((last / slab + 1) * slab)) {
      last = first;
      for (ptrdiff_t at; (at = std::min(last + gap, count - 1)) > last; last = at) {
        while (!marks[at]) at--;
        if (at == last) break;
      }
      stretches.push_back({group, axis, first / slab, last / slab + 1});
      term_count += (last / slab + 1 - first / slab) * slab * boxes.terms_of_a_result;
    }
  }
  return stretches;
}

Folding exactly(Folding folding) { return folding.fold = folding.fold->exact, folding; }

int fold_exactly(const Job& job, const Stretch& stretch, const Controls& controls) {
  const FoldBoxes& boxes = job.boxes;
  const int dimensions = boxes.dimensions, operand_count = boxes.operand_count();
  Box box(operand_count);
  boxes.locate(stretch.group, 0, box);
  ptrdiff_t shape[max_dimensions];
  SmallArray<ptrdiff_t, 64> strides(operand_count * dimensions);
  for (int k = 0; k < dimensions; k++) {
    const Axis& axis = boxes.axes[k];
    const int at = dimensions - 1 - k;
    shape[at] = boxes.is_folded(k) ? axis.length : k == stretch.axis ? stretch.end - stretch.first : box.extents[k];
    for (int i = 0; i < operand_count; i++) {
      strides[i * dimensions + at] = axis.strides[i];
      if (k == stretch.axis) box.origins[i] += stretch.first * axis.strides[i];
    }
  }
  return fold(job.program, exactly(job.folding), {dimensions, shape, box.origins.data(), strides.data()}, controls);
}

int fold_unsure(const Job& job) {
  ptrdiff_t term_count = 0;
  const std::vector<Stretch> stretches = unsure_stretches(job, term_count);
  const ptrdiff_t count = stretches.size(), work = cost_of_exactness * term_count;
  const auto make = [&](ptrdiff_t i, const Controls& controls) { return fold_exactly(job, stretches[i], controls); };
  const int threads = threads_for(job.program, work, job.controls.threads);
  return for_each_piece(count, work / count * job.program.cost, threads, job.controls, make);
}

}  // namespace

int fold(const Program& program, const Folding& folding, const Operands& operands, const Controls& controls) noexcept {
  if (folding.gives_states && folding.fold->exact) return fold(program, exactly(folding), operands, controls);
  try {
    if (int errors; fold_sliding(program, folding, operands, controls, errors)) return errors;
  } catch (const std::bad_alloc&) {
    return out_of_memory;
  }
  return fold_by_boxes(program, folding, operands, controls);
}

int fold_by_boxes(
    const Program& program, const Folding& folding, const Operands& operands, const Controls& controls) noexcept {
  try {
    Job job(program, folding, operands, controls);
    run_round(job);
    if (job.part_count > 1 && !(job.errors & has_stopped)) {
      Worker(job, false).merge_parts();
      if (folding.scans) job.is_scanning = true, run_round(job);
    }
    if (job.unsure.empty() || (job.errors & has_stopped)) return job.errors;
    return job.errors | fold_unsure(job);
  } catch (const std::bad_alloc&) {
    return out_of_memory;
  }
}

}  // namespace fastmath
