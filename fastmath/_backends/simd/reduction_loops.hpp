// The loops that add terms to a fold's states.
#pragma once
#include "place_strips.hpp"
#include "whole_rows.hpp"

namespace fastmath {

template <class Kind> class ReductionLoops : protected FoldLanes<Kind> {
 protected:
  using L = FoldLanes<Kind>;
  using L::width;
  using typename L::Count;
  using typename L::State;
  using typename L::Term;
  static constexpr int several = side_by_side<Kind>;
  static constexpr Count term_size = sizeof(Term), far_ahead = 3 * prefetch_distance;
  static constexpr bool merges_cheaply = L::field_count == 1 || WholeStrips<Kind>::exists;

  static KERNEL const FoldOptions& options_of(States states) {
    return *static_cast<const FoldOptions*>(states.parameters);
  }

  // Of a strip that is no longer than a run. Returns whether it was refused.
  template <int N> static KERNEL bool fold_run(State (&runs)[N], const Strip<Term>& strip) {
    const auto load = [=](int i, int k) __attribute__((always_inline)) {
      if (k == 0) strip.template prefetch_at<N * width * term_size>(i);
      return L::load(strip.terms + i * strip.step + k * width);
    };
    bool was_refused;
    const auto fold = [&](auto) __attribute__((always_inline)) {
      was_refused = fold_runs<Kind>(runs, int(strip.count), strip.rigour, load);
    };
    // A copy for each way of adding takes that choice out of the loop, where it would cost a register.
    if constexpr (WholeRows<Kind>::exists && is_same<Term, f64>) with_adders(fold);
    else fold(0);
    if constexpr (takes_index<Kind>) {
      UNROLLED for (int k = 0; k < N; k++) strip.template place<Kind>(runs[k], k);
    }
    return was_refused;
  }

  template <int N, bool Merges> static KERNEL bool fold_by_runs(State* found, const Strip<Term>& strip) {
    if constexpr (N == 1 || !Merges) return fold_run(*reinterpret_cast<State(*)[N]>(found), strip);
    State runs[N];
    const bool was_refused = fold_run(runs, strip);
    *found = runs[0];
    UNROLLED for (int k = 1; k < N; k++) L::merge(*found, runs[k]);
    return was_refused;
  }

  template <int N, bool Merges> static OUT_OF_LINE void fold_refused(State* found, Strip<Term> strip) {
    fold_by_runs<N, Merges>(found, strip);
  }

  // Gives a state for each of the N vectors, or one if it `Merges` them.
  template <int N, bool Merges = false>
  static OUT_OF_LINE void fold_strip(State* found, const Strip<Term>& whole, Patience& patience) {
    Strip<Term> strip = whole;
    State later[Merges ? 1 : N];
    for (Count done = 0; done < whole.count; done += longest_run) {
      State* const states = done ? later : found;
      strip.count = std::min<Count>(longest_run, whole.count - done);
      strip.terms = whole.terms + done * whole.step, strip.index = whole.index + done * whole.index_step;
      strip.rigour = patience.rigour();
      bool was_refused;
      if constexpr (WholeStrips<Kind>::exists && N == several) {
        if constexpr (Merges && takes_index<Kind>) {
          if (done && WholeStrips<Kind>::cannot_beat(*found, strip)) continue;
        }
        was_refused = !WholeStrips<Kind>::template fold<Merges>(states, strip);
        if (was_refused) fold_refused<N, Merges>(states, strip);
      } else {
        was_refused = fold_by_runs<N, Merges>(states, strip);
      }
      patience.note(was_refused);
      for (int k = 0; done && k < (Merges ? 1 : N); k++) L::merge(found[k], later[k]);
    }
  }

  // A state in each lane, of a row that fills a vector.
  static KERNEL void fold_long_row(State& found, const Term* x, Count length, Count step, Count index,
                                   Patience& patience) {
    constexpr Count ahead = L::field_count == 1 ? 0 : far_ahead;  // the hardware's own prefetching suits the simplest
    Count done = 0;
    const auto fold_vectors = [&](auto n, State& state, Count count) __attribute__((always_inline)) {
      fold_strip<n, true>(&state, {x + done, n * width, count, ahead, n * width * term_size,
                                      index + done * step, n * width * step, step}, patience);
      done += count * n * width;
    };
    const std::integral_constant<int, 1> one;
    State more;
    if (several > 1 && length >= (merges_cheaply ? 8 : 64) * width) {
      fold_vectors(std::integral_constant<int, several>(), found, length / (several * width));
      if (length - done >= width) fold_vectors(one, more, (length - done) / width), L::merge(found, more);
    } else {
      fold_vectors(one, found, length / width);
    }
    if (const Count left = length - done) {
      done = length - width;
      fold_vectors(one, more, 1), L::merge(found, L::between(width - left, width, more));
    }
  }

  // So that later rows are fetched while the columns of these are added.
  static KERNEL Count ahead_of(const Term* x, const Term* columns) {
    return reinterpret_cast<std::uintptr_t>(x) - reinterpret_cast<std::uintptr_t>(columns) + far_ahead;
  }

  static KERNEL bool is_short(const Rows& rows) {
    return rows.length < width || (1 < width && width <= 16 && rows.length <= longest_short);
  }
  static constexpr int longest_short = L::field_count > 1 ? longest_run : std::max(width, 16);

  static KERNEL bool is_taken_whole(const Rows& rows) {
    if constexpr (WholeRows<Kind>::exists) return WholeRows<Kind>::suits(rows.length);
    else return false;
  }

  // How many of each row's last terms are read as columns. What whole strips leave of a long row would otherwise take
  // two more strips and two merges, which last as long as a hundred terms do.
  static KERNEL Count terms_to_turn(const Rows& rows, int row_count) {
    constexpr int strip = several * width;
    if (rows.length < width || (is_short(rows) && row_count == width)) return rows.length;
    if (row_count < width || width == 1 || L::field_count == 1 || strip + width > longest_short) return 0;
    return rows.length % strip ? (rows.length - width) % strip + width : 0;
  }

  // The states of at most `width` rows, from the row `first` on, one in each lane.
  static OUT_OF_LINE void fold_rows(State& found, const Rows& rows, Count first, Patience& patience) {
    const int count = int(std::min<Count>(width, rows.count - first));
    const Term* const x = reinterpret_cast<const Term*>(rows.terms[0]) + first * rows.step;
    if constexpr (WholeRows<Kind>::exists) {
      const bool is_worthwhile = is_taken_whole(rows) && 4 * count > width;
      if (is_worthwhile && WholeRows<Kind>::fold(found, x, rows.step, count, rows.length, patience.rigour())) {
        return patience.note(false);
      }
    }
    const Count index = rows.index + first * rows.index_step;
    const Count turned = terms_to_turn(rows, count), straight = rows.length - turned;
    State each[width];
    if (turned) {
      alignas(64) Term columns[std::max(longest_short, width) * width];
      const bool may_overrun = (rows.count - first - width + 1) * rows.length >= width;
      Columns<Term, width>::read(columns, x + straight, rows.step, count, int(turned), may_overrun);
      fold_strip<1>(&found, {columns, width, turned, ahead_of(x, columns), width * term_size,
                             index + straight * rows.index_step_in_row, rows.index_step_in_row, rows.index_step},
                    patience);
      if (!straight) return;
    }
    for (int i = 0; i < count; i++) {
      const Count start = index + i * rows.index_step;
      fold_long_row(each[i], x + i * rows.step, straight, rows.index_step_in_row, start, patience);
    }
    L::merge_lanes(each, count);
    if (turned) L::merge(each[0], found);
    found = each[0];
  }

  // Short rows that each start a state, as many at once as a vector has terms. Returns how many it has folded: the
  // last few are left, since it may read past a row.
  static OUT_OF_LINE Count fold_short_rows(States states, const Rows& given) {
    constexpr int at_once = sizeof(typename L::V) / term_size, count = at_once / width;
    const Rows rows = given;
    if (rows.length < at_once && rows.step < rows.length) return 0;  // no later row lies past the end of one
    const Rigour rigour = rigour_of(options_of(states));
    alignas(64) Term columns[std::max(longest_short, at_once) * at_once];
    Count first = 0;
    for (; (rows.count - first - at_once + 1) * rows.length >= at_once; first += at_once) {
      const Term* const x = reinterpret_cast<const Term*>(rows.terms[0]) + first * rows.step;
      Columns<Term, at_once>::read_all(columns, x, rows.step, int(rows.length));
      State found[count];
      fold_run(found, {columns, at_once, rows.length, ahead_of(x, columns), at_once * term_size,
                       rows.index + first * rows.index_step, rows.index_step_in_row, rows.index_step, rigour});
      UNROLLED for (int k = 0; k < count; k++) L::set(states, rows.state + first + k * width, found[k]);
    }
    return first;
  }

  // Only the lanes from `first` to `end` count. If they start their states, the others may overwrite later ones.
  static KERNEL void add_to(const States& states, Count at, const State& found, Count first, Count end, bool starts) {
    if (starts) return L::set(states, at, found);
    if constexpr (L::field_count > 1) merge_apart(states, at, found, first, end);
    else merge_into(states, at, found, first, end);
  }

  // In one piece, since a state that is copied on the way stalls the loads that follow.
  static KERNEL void merge_into(const States& states, Count at, const State& found, Count first, Count end) {
    State state = L::get(states, at);
    if (first == 0 && end >= width) Kind::merge(state, found);
    else L::merge(state, L::between(first, end, found));
    L::set(states, at, state);
  }

  static OUT_OF_LINE void merge_apart(const States& states, Count at, const State& found, Count first, Count end) {
    merge_into(states, at, found, first, end);
  }

  // Packed rows of which a vector holds a whole number are one long row, in which each lane keeps to a column.
  static OUT_OF_LINE void fold_narrow_rows(States states, const Rows& rows) {
    State found;
    Patience patience(options_of(states));
    fold_long_row(found, reinterpret_cast<const Term*>(rows.terms[0]), rows.count * rows.length, 0, 0, patience);
    for (int by = width / 2; by >= rows.length; by /= 2) L::merge(found, L::shifted(found, -by));
    add_to(states, rows.state, found, 0, rows.length, rows.starts);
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
    Patience patience(options_of(states));
    Count first = 0;
    if constexpr (width > 1) {
      const bool are_turned = is_short(rows) && !is_taken_whole(rows);
      if (rows.starts && rows.state_step && are_turned) first = fold_short_rows(states, rows);
    }
    for (; first < rows.count; first += width) {
      fold_rows(found, rows, first, patience);
      if (rows.state_step) add_to(states, rows.state + first, found, 0, rows.count - first, rows.starts);
      else if (first == 0) all = L::between(0, rows.count, found);
      else L::merge(all, L::between(0, rows.count - first, found));
    }
    if (rows.state_step) return 0;
    if (rows.count > 1) L::merge_lanes(&all, 1);
    add_to(states, rows.state, all, 0, 1, rows.starts);
    return 0;
  }

  // Memory is quickest in order, so while some packed rows are read down their columns, the next are fetched in order.
  // Rows that lie far apart are read a few at a time, since the cache has room for few lines with one offset.
  static int along(States states, const Rows& rows) {
    if constexpr (width > 1 && !takes_index<Kind>) {
      const bool are_narrow = rows.step == rows.length && rows.length <= width && width % rows.length == 0;
      if (are_narrow && rows.count * rows.length >= width) return fold_narrow_rows(states, rows), 0;
    }
    const Count row_bytes = rows.step * term_size;
    const bool are_near = std::abs(row_bytes) <= 8192, are_packed = are_near && rows.step == rows.length;
    const Count at_a_time = are_near ? longest_run : L::field_count == 1 ? 8 : 16;
    const Count ahead = are_near ? at_a_time * row_bytes : 512;
    Patience patience(options_of(states));
    for (Count first = 0; first < rows.count; first += at_a_time) {
      const Term* const x = reinterpret_cast<const Term*>(rows.terms[0]) + first * rows.step;
      Strip<Term> strip = {x, rows.step, std::min(at_a_time, rows.count - first), ahead, row_bytes,
                           rows.index + first * rows.index_step, rows.index_step, 0};
      const auto fold_from = [&](auto n, State* found, Count at) {
        if (are_packed) strip.ahead = strip.count * row_bytes + (strip.count - 1) * at * term_size;
        if (are_packed) strip.step_ahead = n * width * term_size;
        strip.terms = x + at, fold_strip<n>(found, strip, patience);
      };
      const bool starts = rows.starts && first == 0;
      State found[several];
      Count done = 0;
      for (; done + several * width <= rows.length; done += several * width) {
        fold_from(std::integral_constant<int, several>(), found, done);
        for (int k = 0; k < several; k++) add_to(states, rows.state + done + k * width, found[k], 0, width, starts);
      }
      for (; done < rows.length; done += width) {
        const Count at = std::max<Count>(0, std::min(done, rows.length - width));
        fold_from(std::integral_constant<int, 1>(), found, at);
        add_to(states, rows.state + at, found[0], done - at, rows.length - at, starts);
      }
    }
    return 0;
  }
};

}  // namespace fastmath
