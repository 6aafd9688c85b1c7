// The loops that add terms to a fold's states. All of them come down to adding vectors that lie a fixed step apart.
#pragma once
#include "states.hpp"

namespace fastmath {

// How many runs are worked on at once, so that none waits for its own last step.
template <class Kind, class = void> constexpr int side_by_side = 4;
template <class Kind> constexpr int side_by_side<Kind, decltype(void(Kind::side_by_side))> = Kind::side_by_side;

template <class Kind> class ReductionLoops : protected FoldLanes<Kind> {
 protected:
  using L = FoldLanes<Kind>;
  using L::width;
  using typename L::Count;
  using typename L::State;
  using typename L::Term;
  static constexpr int several = side_by_side<Kind>;

  // Adjacent vectors, and `count` of those in all.
  struct Strip {
    const Term* terms;
    Count step, count;
    Count index, index_step, index_step_in_vector;
    Count ahead;  // in bytes, for prefetching
    bool is_strict;
  };

  static KERNEL const FoldOptions& options_of(States states) {
    return *static_cast<const FoldOptions*>(states.parameters);
  }

  template <int N> static OUT_OF_LINE void fold_strip(State* found, const Strip& strip) {
    const Count step = strip.step, ahead = strip.ahead;
    for (Count done = 0; done < strip.count; done += longest_run) {
      const Term* const x = strip.terms + done * step;
      const auto load = [=](int i, int k) __attribute__((always_inline)) {
        if (k * width * sizeof(Term) % 64 == 0) prefetch<64>(x + i * step + k * width, ahead);
        return L::load(x + i * step + k * width);
      };
      State runs[N];
      fold_runs<Kind>(runs, int(std::min<Count>(longest_run, strip.count - done)), strip.is_strict, load);
      for (int k = 0; k < N; k++) {
        if constexpr (takes_index<Kind>) {
          const I64 in_vector = (L::lane_numbers() + k * width) * strip.index_step_in_vector;
          Kind::place(runs[k], in_vector + (strip.index + done * strip.index_step), strip.index_step);
        }
        if (done == 0) found[k] = runs[k];
        else L::merge(found[k], runs[k]);
      }
    }
  }

  // A state in each lane, of a row that fills a vector.
  static KERNEL void fold_long_row(State& found, const Term* x, const Rows& rows, Count index, bool is_strict) {
    const Count length = rows.length, step = rows.index_step_in_row;
    Count done = 0;
    const auto fold_vectors = [&](auto n, State* states, Count count) {
      fold_strip<n>(states, {x + done, n * width, count, index + done * step, n * width * step, step,
                             prefetch_distance, is_strict});
      done += count * n * width;
    };
    const std::integral_constant<int, 1> one;
    State more[several];
    if (several > 1 && length >= (sizeof(State) > sizeof(typename L::V) ? 64 : 8) * width) {
      fold_vectors(std::integral_constant<int, several>(), more, length / (several * width));
      found = more[0];
      for (int k = 1; k < several; k++) L::merge(found, more[k]);
      if (length - done >= width) fold_vectors(one, more, (length - done) / width), L::merge(found, more[0]);
    } else {
      fold_vectors(one, &found, length / width);
    }
    if (const Count left = length - done) {
      done = length - width;
      fold_vectors(one, more, 1), L::merge(found, L::between(width - left, width, more[0]));
    }
  }

  // The states of at most `width` rows, from the row `first` on, one in each lane.
  static OUT_OF_LINE void fold_rows(State& found, const Rows& rows, Count first, bool is_strict) {
    constexpr int longest_short = sizeof(State) > sizeof(typename L::V) ? longest_run : width;
    const int count = int(std::min<Count>(width, rows.count - first));
    const Term* const x = reinterpret_cast<const Term*>(rows.terms[0]) + first * rows.step;
    const Count index = rows.index + first * rows.index_step;
    if (rows.length < width || (width > 1 && rows.length <= longest_short && count == width && width <= 16)) {
      alignas(64) Term columns[std::max(longest_short, width) * width];
      const bool may_overrun = (rows.count - first - width + 1) * rows.length >= width;
      Columns<Term, width>::read(columns, x, rows.step, count, int(rows.length), may_overrun);
      fold_strip<1>(&found, {columns, width, rows.length, index, rows.index_step_in_row, rows.index_step, 0, is_strict});
      return;
    }
    State each[width];
    for (int i = 0; i < count; i++) fold_long_row(each[i], x + i * rows.step, rows, index + i * rows.index_step, is_strict);
    L::merge_lanes(each, count);
    found = each[0];
  }

  // Only the lanes from `first` to `end` count. If they start their states, the others may overwrite later ones.
  static KERNEL void add_to(States states, Count at, const State& found, Count first, Count end, bool starts) {
    if (starts) return L::set(states, at, found);
    State state = L::get(states, at);
    L::merge(state, L::between(first, end, found));
    L::set(states, at, state);
  }

 public:
  static void start(States states) {
    for (Count at = 0; at < states.count; at += width) L::set(states, at, Kind::start());
  }

  static void merge(States states, States others) {
    for (Count at = 0; at < states.count; at += width) add_to(states, at, L::get(others, at), 0, width, false);
  }

  static int across(States states, const Rows& rows) {
    State found, all;
    for (Count first = 0; first < rows.count; first += width) {
      fold_rows(found, rows, first, options_of(states).is_strict);
      if (rows.state_step) add_to(states, rows.state + first, found, 0, rows.count - first, rows.starts);
      else if (first == 0) all = L::between(0, rows.count, found);
      else L::merge(all, L::between(0, rows.count - first, found));
    }
    if (rows.state_step) return 0;
    if (rows.count > 1) L::merge_lanes(&all, 1);
    add_to(states, rows.state, all, 0, 1, rows.starts);
    return 0;
  }

  // Rows that lie far apart are read a few at a time, since the cache has room for few lines with one offset.
  static int along(States states, const Rows& rows) {
    const Count at_a_time = std::abs(rows.step) * Count(sizeof(Term)) <= 512 ? longest_run : 16;
    const Count ahead = at_a_time == 16 ? 512 : at_a_time * rows.step * sizeof(Term);
    for (Count first = 0; first < rows.count; first += at_a_time) {
      const Term* const x = reinterpret_cast<const Term*>(rows.terms[0]) + first * rows.step;
      Strip strip = {x, rows.step, std::min(at_a_time, rows.count - first), rows.index + first * rows.index_step,
                     rows.index_step, 0, ahead, options_of(states).is_strict};
      const bool starts = rows.starts && first == 0;
      State found[several];
      Count done = 0;
      for (; done + several * width <= rows.length; done += several * width) {
        strip.terms = x + done, fold_strip<several>(found, strip);
        for (int k = 0; k < several; k++) add_to(states, rows.state + done + k * width, found[k], 0, width, starts);
      }
      for (; done < rows.length; done += width) {
        const Count at = std::max<Count>(0, std::min(done, rows.length - width));
        strip.terms = x + at, fold_strip<1>(found, strip);
        add_to(states, rows.state + at, found[0], done - at, rows.length - at, starts);
      }
    }
    return 0;
  }
};

}  // namespace fastmath
