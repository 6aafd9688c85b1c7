// The loops that give a fold's result after each term. Each lane follows a line of its own.
#pragma once
#include "reduction_loops.hpp"

namespace fastmath {

template <class Kind, class Adding> class ScanLoops : ReductionLoops<Adding> {
  using Base = ReductionLoops<Adding>;
  using L = FoldLanes<Adding>;
  using Count = std::ptrdiff_t;
  using State = typename Kind::State;
  using Term = typename Kind::Term;
  using Flags = typename L::Flags;
  static constexpr int width = L::width;

  // Returns the lanes in which a result is unsure.
  static OUT_OF_LINE Flags scan(State& running, const Term* x, Count x_step, Term* y, Count y_step, Count count,
                                const FoldOptions& given) {
    const FoldOptions options = given;
    State state = running;
    Flags unsure = {};
    for (Count i = 0; i < count; i++, x += x_step, y += y_step) {
      Notes<typename L::V> notes;
      prefetch<64>(x, 512);
      Kind::add(state, L::load(x));
      L::store(y, Kind::finish(state, options, notes));
      unsure = unsure | notes.unsure;
    }
    return running = state, unsure;
  }

  // At most `width` rows. `left` counts them and those after them.
  static Flags scan_rows(State& state, const Term* x, Count x_step, Term* y, Count y_step, Count left, Count length,
                         const FoldOptions& options) {
    constexpr Count at_a_time = 64;
    const int count = int(std::min<Count>(left, width));
    alignas(64) Term columns[(at_a_time + width) * width];
    Flags unsure = {};
    for (Count done = 0, size; done < length; done += size) {
      size = length - done < at_a_time + width ? length - done : at_a_time;
      Columns<Term, width>::read(columns, x + done, x_step, count, int(size), (left - width + 1) * length >= width);
      unsure = unsure | scan(state, columns, width, columns, width, size, options);
      Columns<Term, width>::write(y + done, y_step, columns, count, int(size));
    }
    return unsure;
  }

  // The row is cut into a piece for each lane, which starts from the sum of those before it.
  static int scan_long_row(States states, Count at, const Term* x, Term* y, Count length) {
    const FoldOptions& options = Base::options_of(states);
    const Count piece = length / width, done = piece * width;
    const State stored = L::get(states, at);
    State state;
    Base::fold_rows(state, {{reinterpret_cast<const char*>(x)}, nullptr, width, piece, piece}, 0, options.is_strict);
    state = L::chosen(L::lanes_between(0, 1), stored, L::shifted(state, 1));
    for (int by = 1; by < width; by *= 2) L::merge(state, L::shifted(state, by));
    Flags unsure = scan_rows(state, x, piece, y, piece, width, piece, options);
    state = L::shifted(state, 1 - width);
    unsure = unsure | (scan_rows(state, x + done, 0, y + done, 0, 1, length - done, options) & L::lanes_between(0, 1));
    L::set(states, at, L::chosen(L::lanes_between(0, 1), state, stored));
    return L::any_of(unsure) ? L::mark_unsure(states.unsure + at, 0, unsure, width) : 0;
  }

 public:
  static int across(States states, const Rows& rows) {
    if (!rows.running) return Base::across(states, rows);
    int notes = 0;
    for (Count first = 0, count; first < rows.count; first += count) {
      const Term* const x = reinterpret_cast<const Term*>(rows.terms[0]) + first * rows.step;
      Term* const y = reinterpret_cast<Term*>(rows.running) + first * rows.length;
      const Count at = rows.state + first, left = rows.count - first;
      if (left < width && rows.length >= 8 * width) {
        count = 1, notes |= scan_long_row(states, at, x, y, rows.length);
        continue;
      }
      count = std::min<Count>(left, width);
      const State stored = L::get(states, at);
      State state = stored;
      const Flags unsure = scan_rows(state, x, rows.step, y, rows.length, left, rows.length, Base::options_of(states));
      L::set(states, at, L::chosen(L::lanes_between(0, count), state, stored));
      if (L::any_of(unsure)) notes |= L::mark_unsure(states.unsure + at, 1, unsure, count);
    }
    return notes;
  }

  // The last vector of a row may overlap the one before it, so its state is read first.
  static int along(States states, const Rows& rows) {
    if (!rows.running) return Base::along(states, rows);
    const Count last = std::max<Count>(0, rows.length - width);
    const State of_last = L::get(states, rows.state + last);
    int notes = 0;
    for (Count done = 0; done < rows.length; done += width) {
      const Count column = std::min(done, last), at = rows.state + column;
      State state = column == last ? of_last : L::get(states, at);
      const Flags unsure = scan(state, reinterpret_cast<const Term*>(rows.terms[0]) + column, rows.step,
                                reinterpret_cast<Term*>(rows.running) + column, rows.length, rows.count,
                                Base::options_of(states));
      L::set(states, at, rows.length < width ? L::chosen(L::lanes_between(0, rows.length), state, of_last) : state);
      if (L::any_of(unsure)) notes |= L::mark_unsure(states.unsure + at, 1, unsure, rows.length - column);
    }
    return notes;
  }
};

}  // namespace fastmath
