// The CPU's loops for the tallies, which count the values in each slot or add up their weights.
#pragma once
#include "folds.hpp"
#include "slots.hpp"

namespace fastmath {

template <class T> class Count;
template <class T, class Weight> class Weigh;

// Neighbours are counted in separate copies, or each increment of a crowded slot would wait for the last.
// They are an odd number of cache lines apart, so that they do not evict each other. __init__.py has these too.
constexpr int count_copies = 4, copy_stride = 1032;

template <class T> OUT_OF_LINE void find_some_slots(const void* parameters, const T* values, int count, i32* slots) {
  T padded[batch];
  if (count < batch) copy_padded(padded, values, count, batch);
  find_slots(binning_in<T>(parameters), thresholds_in(parameters), count < batch ? padded : values, slots,
             [](std::ptrdiff_t) {});
}

struct TwoSlots {
  u32 first, second;
};

// Tallying is bound by its accesses to memory, so two slots share a load. The compiler would make it two again.
KERNEL TwoSlots load_two(const i32* slots) {
  u64 both;
  __builtin_memcpy(&both, slots, sizeof both);
  asm("" : "+r"(both));
  return bit_cast<TwoSlots>(both);
}

// Calls `tally(index, slot, copy)` for each value in turn. A batch is tallied while the next is binned.
template <class T, class Tally> KERNEL void for_each_slot(const void* parameters, const Rows& rows, Tally tally) {
  const auto binning = binning_in<T>(parameters);
  const T* const values = reinterpret_cast<const T*>(rows.terms[0]);
  const std::ptrdiff_t count = rows.count * rows.length;
  alignas(64) i32 both[2][batch];
  i32 *known = both[0], *next = both[1];
  std::ptrdiff_t start = 0;
  const auto tally_group = [&](std::ptrdiff_t first) __attribute__((always_inline)) {
    UNROLLED for (int i = 0; i < group; i += 2) {
      const TwoSlots two = load_two(known + first + i);
      tally(start + first + i, two.first, i % count_copies);
      tally(start + first + i + 1, two.second, (i + 1) % count_copies);
    }
  };

  while (start < count) {
    const int size = int(std::min<std::ptrdiff_t>(batch, count - start));
    find_some_slots(parameters, values + start, size, known);
    for (; start + 2 * batch <= count; start += batch, std::swap(known, next)) {
      find_slots(binning, thresholds_in(parameters), values + start + batch, next, tally_group);
    }
    int done = 0;
    for (; done + group <= size; done += group) tally_group(done);
    for (; done < size; done++) tally(start + done, u32(known[done]), 0);
    start += size;
  }
}

// A total of floats is two: the rounded sum, and what rounding lost.
template <class Total> KERNEL void add_to(Total* total, Total x) {
  const Total before = total[0], after = before + x, kept = after - before;
  total[0] = after;
  if constexpr (!is_whole<Total>) total[1] += (before - (after - kept)) + (x - kept);
}

// Every axis is reduced, so a tally needs no loop along one.
template <class Total, int Across(States, const Rows&)> struct TallyLoops {
  static constexpr int parts = is_whole<Total> ? 1 : 2;

  static void start(States state) { std::fill_n(state.memory, state.size, 0); }

  static void merge(States state, States other) {
    Total *const totals = reinterpret_cast<Total*>(state.memory), *const more = reinterpret_cast<Total*>(other.memory);
    for (std::size_t i = 0; i < state.size / sizeof(Total); i += parts) {
      add_to(totals + i, more[i]);
      if constexpr (parts == 2) totals[i + 1] += more[i + 1];
    }
  }

  template <bool> static constexpr Fold fold() {
    return {0, 1, false, parts == 1, nullptr, start, Across, nullptr, merge};
  }
};

template <class T, int Stride> OUT_OF_LINE void count_in_copies(States state, const Rows& rows) {
  u64* const counts = reinterpret_cast<u64*>(state.memory);
  const auto count = [=](std::ptrdiff_t, std::size_t slot, int copy) __attribute__((always_inline)) {
    (counts + copy * Stride)[slot]++;
  };
  for_each_slot<T>(state.parameters, rows, count);
}

template <class T> int count_values(States state, const Rows& rows) {
  const bool has_copies = state.size > std::ptrdiff_t(sizeof(u64)) * (binning_in<T>(state.parameters).last_slot + 2);
  (has_copies ? count_in_copies<T, copy_stride> : count_in_copies<T, 0>)(state, rows);
  return 0;
}

template <class T, class Weight> int add_weights(States state, const Rows& rows) {
  Weight* const totals = reinterpret_cast<Weight*>(state.memory);
  const Weight* const weights = reinterpret_cast<const Weight*>(rows.terms[1]);
  const auto weigh = [=](std::ptrdiff_t index, std::size_t slot, int) __attribute__((always_inline)) {
    add_to(totals + (is_whole<Weight> ? 1 : 2) * slot, weights[index]);
  };
  for_each_slot<T>(state.parameters, rows, weigh);
  return 0;
}

template <class T> class FoldLoops<Count<T>> : public TallyLoops<u64, count_values<T>> {};
template <class T, class Weight>
class FoldLoops<Weigh<T, Weight>> : public TallyLoops<Weight, add_weights<T, Weight>> {};

}  // namespace fastmath
