// The rows of an array that indices pick or a mask chooses.
#include <algorithm>
#include <cstring>
#include <type_traits>

#include "gather.hpp"
#include "indirect.hpp"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace fastmath {
namespace {

using std::int64_t;
using std::uint64_t;

template <int N> using Bytes = std::integral_constant<ptrdiff_t, N>;

// Calls function(bytes) with a constant for the usual sizes of a row, so that each memcpy is a few moves.
template <class Function> void with_row_size(ptrdiff_t bytes, Function function) {
  switch (bytes) {
    case 1: return function(Bytes<1>());
    case 2: return function(Bytes<2>());
    case 4: return function(Bytes<4>());
    case 8: return function(Bytes<8>());
    case 12: return function(Bytes<12>());
    case 16: return function(Bytes<16>());
    case 24: return function(Bytes<24>());
    case 32: return function(Bytes<32>());
    default: return function(bytes);
  }
}

// `Picker::walk(first, count, one, many)` goes through some of the rows that it picks. It calls one(row, k) for the
// k-th of those, or many(row, k, n) for n that follow each other in the array.
template <class Picker> class Rows : public Indirect {
 public:
  explicit Rows(const RowsOfArray& rows) : Indirect(rows.size), rows_(rows) {
    if (rows_.length == 1) rows_.step = size;
  }

  const char* fetch(ptrdiff_t first, ptrdiff_t count, char* tile) const override {
    if (const char* const found = packed(first, count)) return found;
    return transfer<Direction::gather>(first, count, tile), tile;
  }

  void store(ptrdiff_t first, ptrdiff_t count, const char* tile) const override {
    if (char* const found = packed(first, count)) std::memmove(found, tile, count * size);
    else transfer<Direction::scatter>(first, count, const_cast<char*>(tile));
  }

 protected:
  RowsOfArray rows_;

 private:
  const Picker& picker() const { return static_cast<const Picker&>(*this); }
  bool are_rows_packed() const { return rows_.step == size && rows_.stride == rows_.length * size; }

  // Where the elements lie, if they follow each other there.
  char* packed(ptrdiff_t first, ptrdiff_t count) const {
    const ptrdiff_t row = first / rows_.length, row_count = (first + count - 1) / rows_.length - row + 1;
    if (!(row_count == 1 ? rows_.step == size : are_rows_packed())) return nullptr;
    char* const start = picker().run_of(row, row_count);
    return start ? start + first % rows_.length * size : nullptr;
  }

  template <Direction Way> static void move(char* element, char* packed, ptrdiff_t bytes) {
    Way == Direction::gather ? std::memcpy(packed, element, bytes) : std::memcpy(element, packed, bytes);
  }

  template <Direction Way> void transfer(ptrdiff_t first, ptrdiff_t count, char* tile) const {
    const ptrdiff_t length = rows_.length, column = first % length;
    ptrdiff_t row = first / length;
    if (column) {
      const ptrdiff_t part = std::min(count, length - column);
      transfer_parts<Way>(row++, 1, column, part, tile);
      tile += part * size, count -= part;
    }
    const ptrdiff_t whole = count / length;
    if (whole && rows_.step == size) transfer_packed<Way>(row, whole, tile);
    else if (whole) transfer_parts<Way>(row, whole, 0, length, tile);
    if (count % length) transfer_parts<Way>(row + whole, 1, 0, count % length, tile + whole * length * size);
  }

  template <Direction Way> void transfer_packed(ptrdiff_t first, ptrdiff_t count, char* tile) const {
    with_row_size(rows_.length * size, [&](auto bytes) {
      const ptrdiff_t stride = rows_.stride;
      const auto one = [=](char* row, ptrdiff_t k) { move<Way>(row, tile + k * bytes, bytes); };
      picker().walk(first, count, one, [=](char* row, ptrdiff_t k, ptrdiff_t n) {
        if (stride == bytes) return move<Way>(row, tile + k * bytes, n * bytes);
        for (ptrdiff_t i = 0; i < n; i++) one(row + i * stride, k + i);
      });
    });
  }

  // The same columns of each row.
  template <Direction Way>
  void transfer_parts(ptrdiff_t first, ptrdiff_t count, ptrdiff_t column, ptrdiff_t length, char* tile) const {
    with_row_size(size, [&](auto bytes) {
      const ptrdiff_t stride = rows_.stride, step = rows_.step;
      const auto one = [=](char* row, ptrdiff_t k) {
        for (ptrdiff_t i = 0; i < length; i++) {
          move<Way>(row + (column + i) * step, tile + (k * length + i) * bytes, bytes);
        }
      };
      picker().walk(first, count, one, [=](char* row, ptrdiff_t k, ptrdiff_t n) {
        for (ptrdiff_t i = 0; i < n; i++) one(row + i * stride, k + i);
      });
    });
  }
};

class Picked : public Rows<Picked> {
 public:
  Picked(const RowsOfArray& rows, const Indices& indices) : Rows(rows), indices_(indices) {}

  char* run_of(ptrdiff_t first, ptrdiff_t count) const {
    char* found = nullptr;
    if (count == 1) walk(first, 1, [&](char* row, ptrdiff_t) { found = row; }, nullptr);
    return found;
  }

  template <class One, class Many> void walk(ptrdiff_t first, ptrdiff_t count, One one, Many) const {
    const ptrdiff_t stride = rows_.stride;
    const uint64_t greatest = indices_.greatest;
    char* data = rows_.data + first / indices_.count * indices_.outer_stride;
    for (ptrdiff_t done = 0, at = first % indices_.count; done < count; at = 0, data += indices_.outer_stride) {
      const int64_t* const values = indices_.values + at;
      const ptrdiff_t length = std::min(count - done, indices_.count - at);
#pragma GCC unroll 4
      for (ptrdiff_t i = 0; i < length; i++) {
        one(data + int64_t(std::min(uint64_t(values[i]), greatest)) * stride, done + i);
      }
      done += length;
    }
  }

  // A complex number is two of `T`.
  template <class T, bool Subtracts> void add(ptrdiff_t count, const T* values, bool is_one_value) const {
    const ptrdiff_t parts = size / sizeof(T), length = rows_.length, step = rows_.step;
    const auto add_to = [](char* place, T x) {
      T& total = *reinterpret_cast<T*>(place);
      total = Subtracts ? total - x : total + x;
    };
    const auto add_rows = [&](auto width) {
      walk(0, count / length, [=](char* row, ptrdiff_t k) {
        for (ptrdiff_t i = 0; i < width; i++) add_to(row + i * sizeof(T), values[k * width + i]);
      }, nullptr);
    };
    if (is_one_value && length * parts == 1) {
      return walk(0, count, [=, x = *values](char* row, ptrdiff_t) { add_to(row, x); }, nullptr);
    }
    if (!is_one_value && step == size) {
      const ptrdiff_t width = length * parts;
      return width == 1 ? add_rows(Bytes<1>()) : width == 3 ? add_rows(Bytes<3>()) : add_rows(width);
    }
    const ptrdiff_t of_values = is_one_value ? 0 : parts;
    walk(0, count / length, [=](char* row, ptrdiff_t k) {
      for (ptrdiff_t i = 0; i < length; i++) {
        for (ptrdiff_t j = 0; j < parts; j++) {
          add_to(row + i * step + j * sizeof(T), values[(k * length + i) * of_values + j]);
        }
      }
    }, nullptr);
  }

 private:
  const Indices indices_;
};

class Chosen : public Rows<Chosen> {
 public:
  Chosen(const RowsOfArray& rows, const Bitmap& mask) : Rows(rows), mask_(mask) {}

  char* run_of(ptrdiff_t first, ptrdiff_t count) const {
    const ptrdiff_t word = word_of(first), end = std::min<ptrdiff_t>(word + count / 64 + 2, mask_.words.size());
    if (mask_.before[end] < first + count) return nullptr;
    const ptrdiff_t start = position_of(first, word), last = first + count - 1;
    const bool is_one_run = position_of(last, word_of(last, word, end)) - start == count - 1;
    return is_one_run ? rows_.data + start * rows_.stride : nullptr;
  }

  template <class One, class Many> void walk(ptrdiff_t first, ptrdiff_t count, One one, Many many) const {
    const ptrdiff_t stride = rows_.stride, *const before = mask_.before.data();
    const uint64_t* const words = mask_.words.data();
    ptrdiff_t word = word_of(first), k = 0;
    for (uint64_t bits = bits_from(first, word);; bits = words[++word]) {
      char* const data = rows_.data + word * 64 * stride;
      const ptrdiff_t end = std::min(before[word + 1] - first, count);
      if (end - k >= most_of_a_word) {
        for (uint64_t gaps; k < end; bits &= bits + (bits & -bits)) {
          const int start = __builtin_ctzll(bits), run = (gaps = ~(bits >> start)) ? __builtin_ctzll(gaps) : 64;
          many(data + start * stride, k, std::min<ptrdiff_t>(run, end - k)), k += std::min<ptrdiff_t>(run, end - k);
        }
      }
      for (; k < end; k++, bits &= bits - 1) one(data + __builtin_ctzll(bits) * stride, k);
      if (k == count) return;
    }
  }

 private:
  static constexpr ptrdiff_t most_of_a_word = 62;  // so that its runs are few
  const Bitmap& mask_;

  ptrdiff_t word_of(ptrdiff_t pick) const { return word_of(pick, 0, mask_.words.size()); }

  // Branches would be mispredicted.
  ptrdiff_t word_of(ptrdiff_t pick, ptrdiff_t first, ptrdiff_t end) const {
    for (ptrdiff_t left = end - first; left > 1; left -= left / 2) {
      first += mask_.before[first + left / 2] <= pick ? left / 2 : 0;
    }
    return first;
  }

  // Those of its word, less the ones before it.
  uint64_t bits_from(ptrdiff_t pick, ptrdiff_t word) const {
    uint64_t bits = mask_.words[word];
    if (!~bits) return bits << (pick - mask_.before[word]);
    for (ptrdiff_t skipped = mask_.before[word]; skipped < pick; skipped++) bits &= bits - 1;
    return bits;
  }

  ptrdiff_t position_of(ptrdiff_t pick, ptrdiff_t word) const {
    return 64 * word + __builtin_ctzll(bits_from(pick, word));
  }
};

uint64_t word_of_mask(const char* mask, int count) {
  uint64_t word = 0;
#if defined(__SSE2__)
  if (count == 64) {
    for (int i = 0; i < 64; i += 16) {
      const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(mask + i));
      word |= uint64_t(_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_setzero_si128()))) << i;
    }
    return ~word;
  }
#endif
  int i = 0;
  for (constexpr uint64_t lows = 0x7f7f7f7f7f7f7f7f; i + 8 <= count; i += 8) {
    uint64_t bytes;
    std::memcpy(&bytes, mask + i, 8);
    const uint64_t truths = ((((bytes & lows) + lows) | bytes) & ~lows) >> 7;
    word |= truths * 0x0102040810204080 >> 56 << i;
  }
  for (; i < count; i++) word |= uint64_t(mask[i] != 0) << i;
  return word;
}

// The oldest x86-64 has no instruction for it, and the compiler's own is a call.
int count_of_bits(uint64_t x) {
  x -= x >> 1 & 0x5555555555555555;
  x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
  return int(((x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

template <class T>
void add_as(const Picked& x, bool subtracts, ptrdiff_t count, const char* values, bool is_one_value) {
  const T* const typed = reinterpret_cast<const T*>(values);
  subtracts ? x.add<T, true>(count, typed, is_one_value) : x.add<T, false>(count, typed, is_one_value);
}

}  // namespace

void read_mask(Bitmap& bitmap, const char* mask, ptrdiff_t count) {
  const ptrdiff_t word_count = (count + 63) / 64;
  bitmap.words.resize(word_count), bitmap.before.resize(word_count + 1);
  uint64_t* const words = bitmap.words.data();
  ptrdiff_t* const before = bitmap.before.data();
  for (ptrdiff_t i = 0; i < count / 64; i++) words[i] = word_of_mask(mask + 64 * i, 64);
  if (count % 64) words[count / 64] = word_of_mask(mask + count / 64 * 64, int(count % 64));
  for (ptrdiff_t i = 0, total = 0; i < word_count; i++) before[i + 1] = total += count_of_bits(words[i]);
}

void fetch_chosen(const Bitmap& mask, char* data, ptrdiff_t stride, int size, char* tile) {
  const char* const found = Chosen({data, size, stride, 1, size}, mask).fetch(0, mask.before.back(), tile);
  if (found != tile) std::memcpy(tile, found, mask.before.back() * size);
}

void store_chosen(const Bitmap& mask, char* data, ptrdiff_t stride, int size, const char* tile) {
  Chosen({data, size, stride, 1, size}, mask).store(0, mask.before.back(), tile);
}

Indirect* new_picked(const RowsOfArray& rows, const Indices& indices) { return new Picked(rows, indices); }
Indirect* new_chosen(const RowsOfArray& rows, const Bitmap& mask) { return new Chosen(rows, mask); }

int add_to_picked(const Indirect& x, char kind, int part_size, bool subtracts, ptrdiff_t count, const char* values,
                  bool is_one_value) noexcept {
  const auto add = kind == 'f' ? (part_size == 4 ? add_as<float> : add_as<double>)
                               : (part_size == 4 ? add_as<std::uint32_t> : add_as<uint64_t>);
  clear_hardware_errors();
  add(static_cast<const Picked&>(x), subtracts, count, values, is_one_value);
  return hardware_errors();
}

}  // namespace fastmath
