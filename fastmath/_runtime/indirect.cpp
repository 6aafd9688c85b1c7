#include "indirect.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "gather.hpp"
#include "pool.hpp"

namespace fastmath {
namespace {

constexpr ptrdiff_t least_for_a_thread = 1 << 14, least_worth_waking = 1 << 18;  // in elements
constexpr ptrdiff_t longest_stretch = 1 << 16, bytes_of_one_value = 4096;

template <class Move> void in_stretches(ptrdiff_t count, int limit, Move move) {
  const int threads = int(std::min<ptrdiff_t>(count / least_for_a_thread, limit ? limit : thread_limit()));
  if (threads < 2) return move(0, count);
  const ptrdiff_t length = std::min(longest_stretch, (count / threads + 64) & -64);
  std::atomic<ptrdiff_t> next{0};
  auto work = [&] {
    for (ptrdiff_t first; (first = next.fetch_add(length)) < count;) move(first, std::min(length, count - first));
  };
  const auto call = [](void* argument, bool) { (*static_cast<decltype(work)*>(argument))(); };
  run_in_parallel(threads, call, &work, count < least_worth_waking);
}

}  // namespace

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
