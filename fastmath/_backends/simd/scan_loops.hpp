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

  // Returns the lanes in which a result is unsure. It prefetches from `upcoming` on, at the terms' step.
  static KERNEL Flags scan(State& running, const Term* x, Count x_step, Term* y, Count y_step, Count count,
                                const FoldOptions& given, const Term* upcoming) {
    const FoldOptions options = given;
    State state = running;
    Flags unsure = {};
    for (Count i = 0; i < count; i++, x += x_step, y += y_step) {
      Notes<typename L::V> notes;
      prefetch<64>(upcoming, i * x_step * sizeof(Term));
      Kind::add(state, L::load(x));
      L::store(y, Kind::finish(state, options, notes));
      unsure = unsure | notes.unsure | notes.is_invalid;  // which the exact scan reports
    }
    return running = state, unsure;
  }

  // At most `width` rows. `left` counts them and those after them.
  static OUT_OF_LINE Flags scan_rows(State& state, const Term* x, Count x_step, Term* y, Count y_step, Count left,
                                     Count length, const FoldOptions& options) {
    constexpr Count at_a_time = 64;
    const int count = int(std::min<Count>(left, width));
    alignas(64) Term columns[(at_a_time + width) * width];
    Flags unsure = {};
    for (Count done = 0, size; done < length; done += size) {
      size = length - done < at_a_time + width ? length - done : at_a_time;
      Columns<Term, width>::read(columns, x + done, x_step, count, int(size), (left - width + 1) * length >= width);
      const Term* const upcoming = x + done * width + Base::far_ahead / sizeof(Term);
      unsure = unsure | scan(state, columns, width, columns, width, size, options, upcoming);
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
    Patience patience(options);
    Base::fold_rows(state, {{reinterpret_cast<const char*>(x)}, nullptr, width, piece, piece}, 0, patience);
    state = L::chosen(L::lanes_between(0, 1), stored, L::shifted(state, 1));
    for (int by = 1; by < width; by *= 2) L::merge(state, L::shifted(state, by));
    Flags unsure = scan_rows(state, x, piece, y, piece, width, piece, options);
    state = L::shifted(state, 1 - width);
    unsure = unsure | (scan_rows(state, x + done, 0, y + done, 0, 1, length - done, options) & L::lanes_between(0, 1));
    L::set(states, at, L::chosen(L::lanes_between(0, 1), state, stored));
    return L::any_of(unsure) ? L::mark_unsure(states.unsure + at, 0, unsure, width) : 0;
  }

  // Whole rows that are no longer than a vector, and need no state afterwards. Returns how many it has scanned.
  static Count scan_short_rows(States states, const Rows& given, int& notes) {
    const Rows rows = given;
    const int length = int(rows.length);
    alignas(64) Term columns[width * width] = {};
    Count first = 0;
    for (; (rows.count - first - width + 1) * length >= width; first += width) {
      const Term* const x = reinterpret_cast<const Term*>(rows.terms[0]) + first * rows.step;
      State state = Kind::start();
      Columns<Term, width>::read_all(columns, x, rows.step, length);
      const Flags unsure = scan(state, columns, width, columns, width, length, Base::options_of(states),
                                x + Base::far_ahead / sizeof(Term));
      Term* const y = reinterpret_cast<Term*>(rows.running) + first * length;
      Columns<Term, width>::write(y, length, columns, width, length);
      if (L::any_of(unsure)) notes |= L::mark_unsure(states.unsure + rows.state + first, 1, unsure, width);
    }
    return first;
  }

 public:
  static int across(States states, const Rows& rows) {
    if (!rows.running) return Base::across(states, rows);
    int notes = 0;
    Count first = 0;
    if constexpr (width > 1) {
      if (rows.starts && rows.ends && rows.length <= width) first = scan_short_rows(states, rows, notes);
    }
    for (Count count; first < rows.count; first += count) {
      const Term* const x = reinterpret_cast<const Term*>(rows.terms[0]) + first * rows.step;
      Term* const y = reinterpret_cast<Term*>(rows.running) + first * rows.length;
      const Count at = rows.state + first, left = rows.count - first;
      if (left < width && rows.length >= 8 * width) {
        if (rows.starts) L::set(states, at, Kind::start());
        count = 1, notes |= scan_long_row(states, at, x, y, rows.length);
        continue;
      }
      count = std::min<Count>(left, width);
      const State stored = rows.starts ? Kind::start() : L::get(states, at);
      State state = stored;
      const Flags unsure = scan_rows(state, x, rows.step, y, rows.length, left, rows.length, Base::options_of(states));
      L::set(states, at, count == width ? state : L::chosen(L::lanes_between(0, count), state, stored));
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
      const Term* const x = reinterpret_cast<const Term*>(rows.terms[0]) + column;
      const Flags unsure = scan(state, x, rows.step, reinterpret_cast<Term*>(rows.running) + column, rows.length,
                                rows.count, Base::options_of(states), x + 512 / sizeof(Term));
      L::set(states, at, rows.length < width ? L::chosen(L::lanes_between(0, rows.length), state, of_last) : state);
      if (L::any_of(unsure)) notes |= L::mark_unsure(states.unsure + at, 1, unsure, rows.length - column);
    }
    return notes;
  }
};

}  // namespace fastmath
