// The loops of a fold's `Exact`. Each lane follows a row of its own, unless the rows are long.
#pragma once
#include "exact_lanes.hpp"
#include "running_sum.hpp"

namespace fastmath {

template <class Kind> class ExactLoops {
  using Exact = typename Kind::Exact;
  using State = typename Exact::State;
  using Term = typename Kind::Term;
  using L = FoldLanes<Kind>;
  using Sums = ExactLanes<Term, Exact::skips_nan, has_squares<Exact>>;
  using Count = std::ptrdiff_t;
  static constexpr int width = L::width;

  static KERNEL State* first_in(States states) { return reinterpret_cast<State*>(states.memory); }
  static KERNEL const FoldOptions& options_of(States states) {
    return *static_cast<const FoldOptions*>(states.parameters);
  }

  // Adds `length` vectors to the states of their first lanes.
  static OUT_OF_LINE void add_vectors(Sums& sums, const Term* x, Count step, Count length, State* states,
                                      Count state_step, int lanes, const FoldOptions& options) {
    for (Count done = 0; done < length; done += longest_whole_row) {
      const Count size = std::min<Count>(longest_whole_row, length - done);
      sums.add(x + done * step, step, size, keeps_negative_zero(options));
      sums.move_to(states, state_step, lanes);
    }
  }

  // Each of the first lanes has all the terms of a result.
  static KERNEL int finish_vectors(Sums& sums, const Term* x, Count step, int length, Term* y, int lanes,
                                   const FoldOptions& options) {
    Notes<F64> notes;
    sums.add(x, step, length, keeps_negative_zero(options));
    if constexpr (has_squares<Exact>) {
      L::store(y, sums.template take_spreads<Kind>(options, notes));
    } else {
      if (options.initial != 0) {
        Term initial[width];
        std::fill_n(initial, width, Term(options.initial)), sums.add(initial, 0, 1, false);
      }
      L::store(y, sums.template take_sums<Exact::divides>(options.to_odd, notes));
    }
    return any(notes.too_few | notes.has_error()) ? L::errors_in(notes, lanes) : 0;
  }

  // The lanes hold the terms that these rows have for the states from `first` on.
  static OUT_OF_LINE int take_vectors(Sums& sums, const Term* x, Count step, int length, States states,
                                      const Rows& rows, Count first, int lanes) {
    Term* const results = reinterpret_cast<Term*>(rows.results);
    if (results) return finish_vectors(sums, x, step, length, results + first, lanes, options_of(states));
    State* const each = first_in(states) + rows.state + first;
    if (rows.starts) std::fill_n(each, lanes, State{});
    add_vectors(sums, x, step, length, each, 1, lanes, options_of(states));
    for (int i = 0; i < lanes; i++) Exact::carry(each[i]);
    return 0;
  }

  static void start(States states) { std::fill_n(first_in(states), states.count, State{}); }

  static void merge(States states, States others) {
    for (Count i = 0; i < states.count; i++) merge_words(first_in(states)[i], first_in(others)[i]);
  }

  static int across(States states, const Rows& rows) {
    const Term* const terms = reinterpret_cast<const Term*>(rows.terms[0]);
    Sums sums;
    int errors = 0;
    for (Count first = 0; rows.length <= longest_whole_row && first < rows.count; first += width) {
      alignas(64) Term columns[longest_whole_row * width];
      const int lanes = int(std::min<Count>(width, rows.count - first)), length = int(rows.length);
      const bool may_overrun = (rows.count - first - width + 1) * length >= width;
      Columns<Term, width>::read(columns, terms + first * rows.step, rows.step, lanes, length, may_overrun);
      errors |= take_vectors(sums, columns, width, length, states, rows, first, lanes);
    }
    for (Count row = 0; rows.length > longest_whole_row && row < rows.count; row++) {
      const Term* const x = terms + row * rows.step;
      State& state = first_in(states)[rows.state + row];
      if (rows.starts) state = {};
      add_vectors(sums, x, width, rows.length / width, &state, 0, width, options_of(states));
      for (Count i = rows.length / width * width; i < rows.length; i++) Exact::add(state, x[i]);
      Exact::carry(state);
    }
    return errors;
  }

  // There are at most `longest_whole_row` rows.
  static OUT_OF_LINE int along(States states, const Rows& rows) {
    const Term* const x = reinterpret_cast<const Term*>(rows.terms[0]);
    const int length = int(rows.count), left = int(rows.length % width);
    Sums sums;
    int errors = 0;
    Count first = 0;
    for (; first < rows.length - left; first += width) {
      errors |= take_vectors(sums, x + first, rows.step, length, states, rows, first, width);
    }
    if (!left) return errors;
    alignas(64) Term padded[longest_whole_row * width];
    std::fill_n(padded, length * width, 0);
    for (int i = 0; i < length; i++) std::copy_n(x + first + i * rows.step, left, padded + i * width);
    return errors | take_vectors(sums, padded, width, length, states, rows, first, left);
  }

  template <bool IsAcross> static int scan(States states, const Rows& rows) {
    if (!rows.running) return IsAcross ? across(states, rows) : along(states, rows);
    int errors = 0;
    for (Count line = 0; line < (IsAcross ? rows.count : rows.length); line++) {
      const Term* const x = reinterpret_cast<const Term*>(rows.terms[0]) + (IsAcross ? line * rows.step : line);
      Term* const y = reinterpret_cast<Term*>(rows.running) + (IsAcross ? line * rows.length : line);
      auto sum = rows.starts ? RunningSum<Kind>() : RunningSum<Kind>(first_in(states)[rows.state + line]);
      errors |= IsAcross ? sum.scan(x, 1, y, 1, rows.length, options_of(states))
                         : sum.scan(x, rows.step, y, rows.length, rows.count, options_of(states));
      if (!rows.ends) sum.store(first_in(states)[rows.state + line]);
    }
    return errors;
  }

  static int finish(States states, char* const* results) {
    Term* const y = reinterpret_cast<Term*>(*results);
    int errors = 0;
    for (Count i = 0; i < states.count; i++) {
      State copy = first_in(states)[i];
      y[i] = Exact::finish(copy, options_of(states), errors);
    }
    return errors;
  }

  template <bool Scans> static constexpr Fold loops() {
    Fold found = {sizeof(State), width, Scans, true, nullptr, start, across, along, merge, finish, true};
    if constexpr (Scans) found.across = scan<true>, found.along = scan<false>;
    return found;
  }

 public:
  template <bool Scans> static constexpr Fold fold = loops<Scans>();
};

}  // namespace fastmath
