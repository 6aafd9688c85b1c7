// The reducing loops that count the values in each slot, or add up their weights.
#pragma once
#include "slots.hpp"

namespace fastmath {

// The start of a state, as _histograms/cpu.py writes it. The totals follow.
struct TallyHeader {
  const void* binning;
  const void* thresholds;
  i64 has_copies;
  i64 padding;
};

// Neighbours are counted in separate copies, or each increment of a crowded slot would wait for the last.
// They are an odd number of cache lines apart, so that they do not evict each other.
constexpr int count_copies = 8, copy_stride = 1032;

template <class T> OUT_OF_LINE void find_some_slots(const TallyHeader& header, const T* values, int count, i32* slots) {
  T padded[batch];
  if (count < batch) copy_padded(padded, values, count, batch);
  const auto& binning = *static_cast<const Binning<Guessing<T>>*>(header.binning);
  find_slots(binning, header.thresholds, count < batch ? padded : values, slots, [](std::ptrdiff_t) {});
}

// Calls `tally(index, slot, copy)` for each value of the tile in turn. A batch is tallied while the next is binned.
template <class T, class Tally> KERNEL void for_each_slot(const Tile& tile, Tally tally) {
  const auto& header = *reinterpret_cast<const TallyHeader*>(tile.output);
  const auto binning = *static_cast<const Binning<Guessing<T>>*>(header.binning);
  const T* const values = reinterpret_cast<const T*>(tile.inputs[0]);
  const std::ptrdiff_t count = tile.count;
  alignas(64) i32 both[2][batch];
  i32 *known = both[0], *next = both[1];
  std::ptrdiff_t start = 0;
  const auto tally_group = [&](std::ptrdiff_t first) __attribute__((always_inline)) {
#pragma GCC unroll 16
    for (int i = 0; i < group; i++) tally(start + first + i, u32(known[first + i]), i % count_copies);
  };

  while (start < count) {
    const int size = int(std::min<std::ptrdiff_t>(batch, count - start));
    find_some_slots(header, values + start, size, known);
    for (; start + 2 * batch <= count; start += batch, std::swap(known, next)) {
      find_slots(binning, header.thresholds, values + start + batch, next, tally_group);
    }
    int done = 0;
    for (; done + group <= size; done += group) tally_group(done);
    for (; done < size; done++) tally(start + done, u32(known[done]), 0);
    start += size;
  }
}

template <class T, int Stride> OUT_OF_LINE void count_in_copies(const Tile& tile) {
  i64* const counts = reinterpret_cast<i64*>(tile.output + sizeof(TallyHeader));
  for_each_slot<T>(tile, [=](std::ptrdiff_t, std::size_t slot, int copy) __attribute__((always_inline)) {
    (counts + copy * Stride)[slot]++;
  });
}

template <class T> int count_values(const Tile& tile) {
  if (reinterpret_cast<const TallyHeader*>(tile.output)->has_copies) count_in_copies<T, copy_stride>(tile);
  else count_in_copies<T, 0>(tile);
  return 0;
}

// Integers wrap. A total of floats is two: the rounded sum, and what rounding lost.
template <class T, class Weight> int add_weights(const Tile& tile) {
  Weight* const totals = reinterpret_cast<Weight*>(tile.output + sizeof(TallyHeader));
  const Weight* const weights = reinterpret_cast<const Weight*>(tile.inputs[1]);
  for_each_slot<T>(tile, [=](std::ptrdiff_t index, std::size_t slot, int) __attribute__((always_inline)) {
    const Weight weight = weights[index];
    if constexpr (std::is_integral_v<Weight>) {
      totals[slot] += weight;
    } else {
      Weight* const total = totals + 2 * slot;
      const Weight before = total[0], after = before + weight, kept = after - before;
      total[0] = after;
      total[1] += (before - (after - kept)) + (weight - kept);
    }
  });
  return 0;
}

}  // namespace fastmath
