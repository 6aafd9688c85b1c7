// A float32 kernel of one input, as a loop over float16 or bfloat16 that converts in registers. It has the bits and
// errors of the two casts with the kernel between them.
#pragma once
#include "casts.hpp"

namespace fastmath {

template <class Kernel, class Half> class HalfLoop {
 public:
  static int run(const Tile& tile) {
    const auto* const from = reinterpret_cast<const u16*>(tile.inputs[0]);
    auto* const to = reinterpret_cast<u16*>(tile.outputs[0]);
    int raised = 0;
    for (std::ptrdiff_t i = 0; i < tile.count; i += stage) {
#if defined(FASTMATH_VECTOR_BYTES) && defined(FASTMATH_HAS_FLOAT16)
      // Small results matter only until one has underflowed, which none does on its way to bfloat16.
      const bool takes_any_small = is_same<Half, bf16> || raised & 1 << underflow;
      i = plain_blocks(from, to, i, tile.count, takes_any_small ? 0 : 1 << Format<Half>::fraction_bits);
      if (i == tile.count) break;
#endif
      raised |= in_stages(from + i, to + i, std::min(stage, tile.count - i));
    }
    return raised;
  }

 private:
  static constexpr std::ptrdiff_t stage = 512;

  static int in_stages(const u16* from, u16* to, std::ptrdiff_t count) {
    alignas(64) char wide[stage * sizeof(f32)];
    int raised = cast<Half, f32>({{reinterpret_cast<const char*>(from)}, {wide}, count});
    raised |= Loops<Kernel>::run({{wide}, {wide}, count});
    return raised | cast<f32, Half>({{wide}, {reinterpret_cast<char*>(to)}, count});
  }

#if defined(FASTMATH_VECTOR_BYTES) && defined(FASTMATH_HAS_FLOAT16)
  using Packed = Lanes<u16>;

  // A vector of halves, and whether the kernel left any of them to its cold path.
  struct Computed {
    Packed value;
    Mask<f32> rare;
  };

  static KERNEL Attempt<f32> attempt(F32 x) {
    if constexpr (is_attempt<decltype(Kernel::apply(x))>) return Kernel::apply(x);
    else return {Kernel::apply(x), Mask<f32>()};
  }

  static KERNEL Computed one_vector(const u16* from) {
    if constexpr (is_same<Half, f16>) {
      const auto first = attempt(F32::of(native::load_float16(from)));
      const auto second = attempt(F32::of(native::load_float16(from + F32::width)));
      return {Packed::of(native::pack_float16(first.value.raw, second.value.raw)), first.rare | second.rare};
    } else {
      // Each lane of 32 bits holds two, so none has to move.
      const U32 both = recut<u32>(Memory<Packed>::load(from));
      const auto even = attempt(from_bits(both << 16)), odd = attempt(from_bits(both & 0xffff0000));
      const auto rounded = [](F32 y) { return bits(y) + 0x7fff + (bits(y) >> 16 & 1); };
      return {recut<u16>(rounded(even.value) >> 16 | (rounded(odd.value) & 0xffff0000)), even.rare | odd.rare};
    }
  }

  // Whole blocks from `i` on, until one has a rare lane, or a result that is not finite or has a magnitude whose bits
  // are below `least`. Only those can raise an error. Returns where it stopped.
  static OUT_OF_LINE std::ptrdiff_t plain_blocks(const u16* from, u16* to, std::ptrdiff_t i, std::ptrdiff_t count,
                                                 u16 least) {
    constexpr bool takes_two = unroll_of<Kernel> >= 4;
    constexpr std::ptrdiff_t block = (1 + takes_two) * Packed::width;
    const Packed lowest = u16(2 * least), span = u16(2 * (Format<Half>::infinity - least));
    const auto above_lowest = [&](Computed y) { return y.value + y.value - lowest; };
    for (; i + block <= count; i += block) {
      prefetch<block * sizeof(u16)>(from + i, prefetch_distance);
      const Computed first = one_vector(from + i), second = takes_two ? one_vector(from + i + Packed::width) : first;
      const bool is_extreme = any(max(above_lowest(first), above_lowest(second)) >= span);
      if (__builtin_expect(any(first.rare | second.rare) || is_extreme, 0)) break;
      Memory<Packed>::store(to + i, first.value);
      if constexpr (takes_two) Memory<Packed>::store(to + i + Packed::width, second.value);
    }
    return i;
  }
#endif
};

}  // namespace fastmath
