// Runs a program as one of NumPy's inner loops, which may be very short, and whose operands may overlap.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <utility>

#include "executor.hpp"

namespace fastmath {
namespace {

using std::ptrdiff_t;

constexpr int max_values = 6;
constexpr ptrdiff_t piece = 128;      // elements that are worked on in the stack
constexpr ptrdiff_t short_call = 32;  // elements that are not worth tiling

// The output follows the inputs.
struct Call {
  const Program& program;
  char* const* data;
  const ptrdiff_t* strides;
  ptrdiff_t count;

  int output() const { return program.input_count; }
  int size(int operand) const { return (operand == output() ? program.values.back() : program.values[0]).size; }

  // NumPy makes no copy of an input that is ahead of the output, and counts on its loop to go in order.
  bool needs_order() const {
    const auto bounds = [&](int operand) {
      const auto first = reinterpret_cast<std::intptr_t>(data[operand]), last = first + (count - 1) * strides[operand];
      return std::pair(std::min(first, last), std::max(first, last) + size(operand));
    };
    const auto [low, high] = bounds(output());
    for (int i = 0; i < output(); i++) {
      const bool in_place = data[i] == data[output()] && strides[i] == strides[output()] && size(i) == size(output());
      if (!in_place && bounds(i).first < high && low < bounds(i).second) return true;
    }
    return false;
  }
};

// NumPy is never patched on a CPU with nothing better than the baseline.
#if defined(__x86_64__)
#define FASTMATH_WITH_VECTORS [[gnu::target("avx2")]]
#else
#define FASTMATH_WITH_VECTORS
#endif

// Fills whole vectors, each by one store, or the kernel's load would stall. The last element is the padding.
template <class T, int... Lane>
FASTMATH_WITH_VECTORS inline void gather(char* to, const char* from, ptrdiff_t stride, ptrdiff_t count,
                                         std::integer_sequence<int, Lane...>) {
  typedef T Element __attribute__((may_alias));
  typedef T Vector __attribute__((vector_size(sizeof...(Lane) * sizeof(T)), may_alias));
  auto* vectors = reinterpret_cast<Vector*>(to);
  if (count == 1) {
    *vectors = Vector{} + *reinterpret_cast<const Element*>(from);
    return;
  }
  for (; count >= ptrdiff_t(sizeof...(Lane)); count -= sizeof...(Lane), from += ptrdiff_t(sizeof...(Lane)) * stride) {
    *vectors++ = Vector{*reinterpret_cast<const Element*>(from + Lane * stride)...};
  }
  if (count == 0) return;
  *vectors = Vector{*reinterpret_cast<const Element*>(from + std::min<ptrdiff_t>(Lane, count - 1) * stride)...};
}

// With no tiling, whose preparation would outweigh a short call.
template <class T> FASTMATH_WITH_VECTORS int run_in_pieces(const Call& call, ptrdiff_t length) {
  constexpr int lanes = sizeof(T) == 8 ? 4 : 8;
  alignas(64) char values[max_values][piece * 8];
  const int output = call.output();
  int errors = 0;
  for (ptrdiff_t done = 0; done < call.count; done += length) {
    const ptrdiff_t count = std::min(length, call.count - done);
    unsigned uniform = 0;  // a bit for each value
    for (int i = 0; i < output; i++) {
      gather<T>(values[i], call.data[i] + done * call.strides[i], call.strides[i], count,
                std::make_integer_sequence<int, lanes>());
      uniform |= unsigned(call.strides[i] == 0 && count > 1) << i;
    }
    Tile tile = {};
    tile.count = (count + lanes - 1) & -lanes;
    int result = output;
    for (const Step& step : call.program.steps) {
      tile.uniform = 0;
      for (int i = 0; i < step.input_count; i++) {
        tile.inputs[i] = values[step.inputs[i]];
        tile.uniform |= (uniform >> step.inputs[i] & step.takes_uniform) << i;
      }
      tile.outputs[0] = values[result++], tile.context = step.context;
      errors |= step.loop(&tile);
    }
    const ptrdiff_t stride = call.strides[output];
    char* const target = call.data[output] + done * stride;
    for (ptrdiff_t i = 0; i < count; i++) {
      if (call.size(output) == 1) target[i * stride] = tile.outputs[0][i];
      else std::memcpy(target + i * stride, tile.outputs[0] + i * sizeof(T), sizeof(T));
    }
  }
  return errors;
}

}  // namespace

int execute_in_order(const Program& program, char* const* data, const ptrdiff_t* strides, ptrdiff_t count) noexcept {
  const Call call = {program, data, strides, count};
  const ptrdiff_t length = is_chain(program, data, strides, count) ? 1 : piece;
  if (count >= 4 && length > 1 && !call.needs_order()) {
    int errors = out_of_memory;
    if (count <= piece && run_as_one_tile(program, data, strides, count, errors)) return errors;
    if (count > short_call) errors = execute(program, {1, &count, data, strides}, {});
    if (!(errors & out_of_memory)) return errors;
  }
  switch (call.size(0)) {
    case 8: return run_in_pieces<std::uint64_t>(call, length);
    case 4: return run_in_pieces<std::uint32_t>(call, length);
    case 2: return run_in_pieces<std::uint16_t>(call, length);
    default: return run_in_pieces<std::uint8_t>(call, length);
  }
}

bool can_run_in_order(const Program& program) noexcept {
  const auto is_narrow = [](const Value& value) { return value.size <= 8; };
  return program.values.size() <= max_values && program.outputs.size() == 1 &&
         program.values.size() == program.input_count + program.steps.size() &&
         (program.values.back().size == program.values[0].size || program.values.back().size == 1) &&
         std::all_of(program.values.begin(), program.values.end(), is_narrow);
}

}  // namespace fastmath
