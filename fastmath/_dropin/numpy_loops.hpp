// Inner loops for NumPy's ufuncs that run our programs.
#pragma once
#include <numpy/arrayobject.h>
#include <numpy/ufuncobject.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "_executor/executor.hpp"

namespace fastmath::patch {

using std::ptrdiff_t;
using Execute = int (*)(const Program*, char* const*, const ptrdiff_t*, ptrdiff_t);

constexpr int max_inputs = 2, max_values = 6, max_slots = 256;
constexpr ptrdiff_t piece = 128;          // elements that are worked on in the stack
constexpr ptrdiff_t short_call = 32;      // elements that are not worth the executor's preparation
constexpr ptrdiff_t left_to_numpy = 127;  // at most, where its loop gives the same bits

// One replaced loop. Nothing here is ever freed: another thread may be inside the loop when the patch is undone.
struct Slot {
  std::atomic<PyUFuncGenericFunction> original;
  std::atomic<const Program*> program;
  bool same_bits;       // as NumPy's loop, so that either may serve a call
  bool spares_scalars;  // NumPy's loop is as fast when the second input is a scalar
};

inline Slot slots[max_slots];
inline Execute execute_program;

#if defined(__x86_64__)
// <cfenv> takes longer than a short loop does. Both units keep their flags in the bits that it names.
inline int read_flags() {
  std::uint16_t x87;
  unsigned sse;
  asm volatile("fnstsw %0; stmxcsr %1" : "=a"(x87), "=m"(sse) : : "memory");
  return (x87 | sse) & watched_exceptions;
}

// No kernel uses the x87 unit, so it has no false flag to clear.
inline void write_flags(int flags) {
  unsigned sse;
  asm volatile("stmxcsr %0" : "=m"(sse) : : "memory");
  if (int(sse & watched_exceptions) == flags) return;
  sse = (sse & ~watched_exceptions) | flags;
  asm volatile("ldmxcsr %0" : : "m"(sse) : "memory");
}
#else
inline int read_flags() { return std::fetestexcept(watched_exceptions); }

inline void write_flags(int flags) {
  if (read_flags() == flags) return;
  std::feclearexcept(watched_exceptions);
  std::feraiseexcept(flags);
}
#endif

inline int flags_for(int errors) {
  return (errors & 1 ? FE_DIVBYZERO : 0) | (errors & 2 ? FE_OVERFLOW : 0) | (errors & 4 ? FE_UNDERFLOW : 0) |
         (errors & 8 ? FE_INVALID : 0);
}

// What NumPy passes to a loop. The output follows the inputs, and all have one dtype.
struct Call {
  const Program& program;
  char* const* data;
  const ptrdiff_t* strides;
  ptrdiff_t count;

  int output() const { return program.input_count; }
  int size() const { return program.values[0].size; }

  // In `reduce` and `accumulate` each element needs the result before it.
  bool is_chain() const {
    return output() == 2 && count > 1 && strides[0] == strides[2] && data[0] + strides[0] == data[2];
  }

  // NumPy makes no copy of an input that is ahead of the output, and counts on its loop to go in order.
  bool needs_order() const {
    const auto bounds = [&](int operand) {
      const auto first = reinterpret_cast<std::intptr_t>(data[operand]), last = first + (count - 1) * strides[operand];
      return std::pair(std::min(first, last), std::max(first, last) + size());
    };
    const auto [low, high] = bounds(output());
    for (int i = 0; i < output(); i++) {
      const bool in_place = data[i] == data[output()] && strides[i] == strides[output()];
      if (!in_place && bounds(i).first < high && low < bounds(i).second) return true;
    }
    return false;
  }
};

// A CPU with nothing better than the baseline is never patched.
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

// In order, and with none of the executor's preparation, which would outweigh a short call.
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
      tile.output = values[result++], tile.context = step.context;
      errors |= step.loop(&tile);
    }
    const ptrdiff_t stride = call.strides[output];
    char* const target = call.data[output] + done * stride;
    for (ptrdiff_t i = 0; i < count; i++) std::memcpy(target + i * stride, tile.output + i * sizeof(T), sizeof(T));
  }
  return errors;
}

// Whether the call is a few vectors for one step, which can work on them where they lie. If so, fills in the tile.
inline bool is_one_tile(const Call& call, Tile& tile) {
  const int output = call.output();
  const ptrdiff_t size = call.size();
  if (call.count < 4 || call.count > piece || call.program.steps.size() != 1 || call.strides[output] != size) {
    return false;
  }
  tile = {{}, call.data[output], call.count, 0, false, call.program.steps[0].context, nullptr};
  for (int i = 0; i < output; i++) {
    const ptrdiff_t gap = std::abs(call.data[i] - tile.output);
    if (gap != 0 && gap < call.count * size) return false;
    if (call.strides[i] == 0 && call.program.steps[0].takes_uniform) tile.uniform |= 1u << i;
    else if (call.strides[i] != size) return false;
    tile.inputs[i] = call.data[i];
  }
  return true;
}

inline int run(const Call& call) {
  const ptrdiff_t length = call.is_chain() ? 1 : piece;
  if (Tile tile; is_one_tile(call, tile)) return call.program.steps[0].loop(&tile);
  if (call.count > short_call && length > 1 && !call.needs_order()) {
    const int errors = execute_program(&call.program, call.data, call.strides, call.count);
    if (!(errors & out_of_memory)) return errors;
  }
  switch (call.size()) {
    case 8: return run_in_pieces<std::uint64_t>(call, length);
    case 4: return run_in_pieces<std::uint32_t>(call, length);
    case 2: return run_in_pieces<std::uint16_t>(call, length);
    default: return run_in_pieces<std::uint8_t>(call, length);
  }
}

[[gnu::noinline]] inline void serve(const Call& call) {
  // NumPy reads the flags once, after all its casts and calls. A kernel leaves false ones, and may clear true ones.
  const int earlier = read_flags();
  const int errors = run(call);
  write_flags(errors ? earlier | flags_for(errors) : earlier);
}

// NumPy passes a replacement nothing of ours, so each slot has a function of its own.
template <int Index> void loop(char** data, const npy_intp* count, const npy_intp* strides, void* extra) {
  static_assert(sizeof(npy_intp) == sizeof(ptrdiff_t));
  const Slot& slot = slots[Index];
  if (*count > (slot.same_bits ? left_to_numpy : 0)) {
    const Call call = {*slot.program.load(), data, reinterpret_cast<const ptrdiff_t*>(strides), *count};
    if (!(slot.same_bits && call.is_chain()) && !(slot.spares_scalars && strides[1] == 0)) return serve(call);
  }
  slot.original.load()(data, count, strides, extra);
}

template <int... Index> constexpr auto loops_of(std::integer_sequence<int, Index...>) {
  return std::array<PyUFuncGenericFunction, max_slots>{loop<Index>...};
}

inline PyUFuncGenericFunction loop_of(int slot) {
  static constexpr auto loops = loops_of(std::make_integer_sequence<int, max_slots>());
  return loops[slot];
}

inline bool can_run(const Program& program) {
  const auto is_narrow = [](const Value& value) { return value.size <= 8; };
  return program.input_count <= max_inputs && program.values.size() <= max_values && program.outputs.size() == 1 &&
         program.values[0].size == program.values.back().size &&
         std::all_of(program.values.begin(), program.values.end(), is_narrow);
}

}  // namespace fastmath::patch
