#include "indirect.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <functional>
#include <numeric>

#include "gather.hpp"
#include "stretches.hpp"

namespace fastmath {
namespace {

using std::int64_t;
using std::uint64_t;

constexpr ptrdiff_t bytes_of_one_value = 4096;

template <bool IsFirst> bool add_offsets_of_row(
    int64_t* offsets, ptrdiff_t count, const char* indices, ptrdiff_t step, int64_t length, int64_t stride) {
  int64_t outside = 0;
  for (ptrdiff_t i = 0; i < count; i++) {
    const int64_t given = *reinterpret_cast<const int64_t*>(indices + i * step), index = given + (given >> 63 & length);
    outside |= index | int64_t(uint64_t(length) - 1 - index);
    offsets[i] = int64_t((IsFirst ? 0 : offsets[i]) + uint64_t(index) * stride);
  }
  return outside >= 0;
}

}  // namespace

bool are_below(const int64_t* indices, ptrdiff_t count, int64_t limit, int threads) noexcept {
  std::atomic<bool> are_all = true;
  in_stretches(count, threads, [&](ptrdiff_t first, ptrdiff_t length) {
    uint64_t signs = 0;
#pragma GCC unroll 4
    for (ptrdiff_t i = first; i < first + length; i++) signs |= indices[i] | (uint64_t(limit) - 1 - indices[i]);
    if (int64_t(signs) < 0) are_all = false;
  });
  return are_all;
}

bool add_offsets(int64_t* offsets, int dimensions, const ptrdiff_t* shape, const char* indices, const ptrdiff_t* steps,
                 int64_t length, int64_t stride, bool is_first, int threads) noexcept {
  const ptrdiff_t width = shape[dimensions - 1], step = steps[dimensions - 1];
  const auto add = is_first ? add_offsets_of_row<true> : add_offsets_of_row<false>;
  std::atomic<bool> are_all = true;
  const ptrdiff_t size = std::accumulate(shape, shape + dimensions, ptrdiff_t(1), std::multiplies());
  in_stretches(size, threads, [&](ptrdiff_t at, ptrdiff_t count) {
    for (const ptrdiff_t end = at + count; at < end; at += count) {
      const char* from = indices;
      for (ptrdiff_t axis = dimensions - 1, rest = at; axis >= 0; rest /= shape[axis--]) {
        from += rest % shape[axis] * steps[axis];
      }
      count = std::min(width - at % width, end - at);
      if (!add(offsets + at, count, from, step, length, stride)) are_all = false;
    }
  });
  return are_all;
}

void fetch_all(const Indirect& x, ptrdiff_t count, char* to, int threads) noexcept {
  in_stretches(count, threads, [&](ptrdiff_t first, ptrdiff_t length) {
    char* const place = to + first * x.size;
    if (const char* const found = x.fetch(first, length, place); found != place) {
      std::memcpy(place, found, length * x.size);
    }
  });
}

void store_all(const Indirect& x, ptrdiff_t count, const char* from, bool is_one_value, int threads) noexcept {
  alignas(64) char repeated[bytes_of_one_value];
  const ptrdiff_t room = is_one_value ? std::min(count, bytes_of_one_value / x.size) : count;
  if (is_one_value) fill(repeated, from, x.size, room);
  in_stretches(count, threads, [&](ptrdiff_t first, ptrdiff_t length) {
    for (const ptrdiff_t end = first + length; first < end; first += room) {
      x.store(first, std::min(room, end - first), is_one_value ? repeated : from + first * x.size);
    }
  });
}

}  // namespace fastmath
