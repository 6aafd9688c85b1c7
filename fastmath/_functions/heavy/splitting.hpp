// Copies a row with its smaller elements first, so that threads can sort the two parts.
#pragma once
#include <atomic>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#include "threads.hpp"

namespace fastmath::splitting {

using std::ptrdiff_t;

// Whether a float is NaN or -0.0.
template <class T> bool has_twin(T x) {
  std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t> bits;
  std::memcpy(&bits, &x, sizeof x);
  return (x != x) | (bits == std::numeric_limits<decltype(bits)>::min());
}

// Returns how many are less than the pivot. If one has a twin, whose place would show, it returns -1.
template <class T> ptrdiff_t split(const Threads& threads, const T* from, ptrdiff_t count, T pivot, T* to) {
  constexpr ptrdiff_t block = 1024, share = 16 * block;
  std::atomic<ptrdiff_t> next{0}, front{0}, back{count};
  std::atomic<bool> has_distinct_ties = false;
  threads.run(count / share, [&, pivot] {
    T lower[block], upper[block];
    for (ptrdiff_t first; !has_distinct_ties && (first = next.fetch_add(share)) < count;) {
      for (const ptrdiff_t end = std::min(first + share, count); first < end; first += block) {
        const ptrdiff_t length = std::min(block, end - first);
        ptrdiff_t below = 0, unordered = 0;
        for (ptrdiff_t i = 0; i < length; i++) {
          const T x = lower[below] = upper[i - below] = from[first + i];
          below += x < pivot;
        }
        for (ptrdiff_t i = 0; std::is_floating_point_v<T> && i < length; i++) unordered |= has_twin(from[first + i]);
        if (unordered) has_distinct_ties = true;
        std::memcpy(to + front.fetch_add(below), lower, below * sizeof(T));
        std::memcpy(to + (back -= length - below), upper, (length - below) * sizeof(T));
      }
    }
  });
  return has_distinct_ties ? -1 : front.load();
}

}  // namespace fastmath::splitting
