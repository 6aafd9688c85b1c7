// Turns a kernel into the loops that the executor runs.
#pragma once
#include <cstdint>
#include <type_traits>
#include <utility>

#include "complex_memory.hpp"

namespace fastmath {

template <class Kernel, class = void> constexpr bool has_uniform_form = false;
template <class Kernel>
constexpr bool has_uniform_form<Kernel, std::void_t<decltype(Kernel::for_uniform({}, nullptr))>> = true;

template <class Kernel, class = void> constexpr int undivided_share = 0;
template <class Kernel>
constexpr int undivided_share<Kernel, std::void_t<decltype(Kernel::undivided_share)>> = Kernel::undivided_share;

template <class Kernel, class = void> constexpr int unroll_of = 4;
template <class Kernel> constexpr int unroll_of<Kernel, std::void_t<decltype(Kernel::unroll)>> = Kernel::unroll;

// A kernel that `IsCheap` takes no longer than moving its operands does.
template <class Kernel, bool IsCheap = false, class Signature = decltype(&Kernel::apply)> struct Loops;

template <class Kernel, bool IsCheap, class Result, class... Arguments>
struct Loops<Kernel, IsCheap, Result (*)(Arguments...)> {
  using Value = decltype(evaluate<Kernel>(std::declval<Arguments>()...));
  template <class Argument> using In = Source<typename Held<Argument, Value, Arguments...>::Type>;
  using Out = Target<typename Held<Value, Arguments...>::Type>;
  using Element = typename Out::Element;
  static constexpr std::ptrdiff_t width = Out::width;

  // Most kernels wait on latency, so several vectors are worked on at once.
#if defined(FASTMATH_ISA_SCALAR) || defined(FASTMATH_ISA_EMULATED64)
  static constexpr int unroll = 1;
#else
  static constexpr int unroll = unroll_of<Kernel>;
#endif
  static constexpr std::ptrdiff_t block = unroll * width;

  static constexpr std::ptrdiff_t longest_in_cache = 16384;

  static int run(const Tile& tile) {
    if constexpr (has_uniform_form<Kernel>) {
      int raised = 0;
      const auto run_other = [&](auto other, auto... constants) {
        const char* const inputs[] = {tile.inputs[0], reinterpret_cast<const char*>(&constants)...};
        Tile changed = tile;
        std::copy_n(inputs, 1 + sizeof...(constants), changed.inputs);
        changed.uniform |= ~1u;
        raised = Loops<decltype(other)>::run(changed);
        return true;
      };
      const auto* y = reinterpret_cast<const Element*>(tile.inputs[1]);
      if (tile.uniform & 2 && Kernel::for_uniform(*y, run_other)) return raised;
    }
    if constexpr (std::is_base_of_v<IeeeErrors, Kernel>) {
      clear_hardware_errors();
      with_sources<compute>(tile);
      return hardware_errors();
    } else {
      return with_sources<compute>(tile);
    }
  }

  // For MKL: returns whether any lane is rare. If so, and there is an output, it writes the inputs there one after
  // another, `screen_stride` elements apart, with 1/2 or 2 in those lanes.
  static int screen(const Tile& tile) { return with_sources<replace_rare>(tile); }

  // For MKL: the input after the kernel's own is MKL's result, whose rare lanes get the cold path's.
  static int mend(const Tile& tile) { return with_sources<mend_rare>(tile); }

 private:
  template <auto Body> static KERNEL int with_sources(const Tile& tile) {
    return with_sources<Body>(tile, std::index_sequence_for<Arguments...>());
  }

  template <auto Body, std::size_t... I> static KERNEL int with_sources(const Tile& tile, std::index_sequence<I...>) {
    struct Storage : Slot<I, Arguments>... {} storage;
    return Body(tile, In<Arguments>(tile, I, static_cast<Slot<I, Arguments>&>(storage).repeats)...);
  }

  template <std::size_t I, class Argument> struct Slot { typename In<Argument>::template Repeats<unroll> repeats; };

  static KERNEL auto no_errors() {
    if constexpr (is_attempt<Result>) return Errors<typename Result::Element>();
    else return NoErrors();
  }

  static KERNEL Value one_vector(int& raised, Arguments... x) {
    if constexpr (is_attempt<Result>) return with_cold_path(raised, x...);
    else return Kernel::apply(x...);
  }

  static OUT_OF_LINE Value with_cold_path(int& raised, Arguments... x) {
    auto errors = no_errors();
    const Value y = complete<Kernel>(Kernel::apply(x...), errors, x...);
    if (any(errors.rare)) raised |= errors.bits();
    return y;
  }

  template <int V> static KERNEL Result vector_of_block(std::ptrdiff_t i, const In<Arguments>&... in) {
    if constexpr (V + undivided_share<Kernel> >= 4) return Kernel::undivided(in.load(i, V)...);
    else return Kernel::apply(in.load(i, V)...);
  }

  // Whole blocks from `i` on, until one has a rare lane. Returns where it stopped.
  template <std::size_t... V>
  static KERNEL std::ptrdiff_t fast_blocks(const Tile tile, std::ptrdiff_t i, std::index_sequence<V...>,
                                           In<Arguments>... in) {
    const Out out(tile.outputs);
    const bool looks_ahead = tile.count > longest_in_cache && !(IsCheap && hardware_prefetches_well());
    const bool prefetches = unroll > 1 && (tile.upcoming || looks_ahead);
    for (; i + block <= tile.count; i += block) {
      if (prefetches) {
        if (tile.upcoming) {
          // GCC would move these before the test, and prefetching from a null pointer walks the page tables.
          asm volatile("");
          prefetch<block * sizeof(Element)>(tile.upcoming, i * sizeof(Element));
        } else {
          (in.template prefetch_past<unroll>(i, prefetch_distance), ...);
          if (!tile.stream) out.template prefetch_past<unroll>(i, prefetch_distance);
        }
      }
      const Result results[] = {vector_of_block<V>(i, in...)...};
      if constexpr (is_attempt<Result>) {
        if (__builtin_expect(any((results[V].rare | ...)), 0)) break;
      }
      out.store_block(i, tile.stream, value_of(results[V])...);
    }
    return i;
  }

  // Whole vectors from `i` on, for as long as rare lanes keep coming. Returns where it stopped.
  static OUT_OF_LINE std::ptrdiff_t careful_vectors(Out out, std::ptrdiff_t i, std::ptrdiff_t count, int& raised,
                                                    In<Arguments>... in) {
    auto errors = no_errors();
    for (int quiet = 0; quiet < unroll && i + width <= count; i += width) {
      const Result result = Kernel::apply(in.load(i)...);
      if constexpr (is_attempt<Result>) {
        quiet = any(result.rare) ? 0 : quiet + 1;
        out.store(i, complete<Kernel>(result, errors, in.load(i)...));
      } else {
        out.store(i, result);
      }
    }
    if constexpr (is_attempt<Result>) raised |= errors.bits();
    return i;
  }

  static KERNEL Value value_of(Result result) {
    if constexpr (is_attempt<Result>) return result.value;
    else return result;
  }

  static KERNEL int compute(const Tile& tile, In<Arguments>... in) {
    const Out out(tile.outputs);
    const std::ptrdiff_t count = tile.count;
    int raised = 0;
    if (count <= width) {
      out.store_first(one_vector(raised, in.load_some(0, count)...), count);
      return raised;
    }

    // The first and last vectors overlap the aligned ones between. They are stored last, so that
    // work in place never reads its own output.
    std::ptrdiff_t i = out.first_aligned();
    const bool has_first = i != 0, has_last = (count - i) % width != 0;
    const Value first = has_first ? one_vector(raised, in.load(0)...) : Value();
    const Value last = has_last ? one_vector(raised, in.load(count - width)...) : Value();
    while (i + width <= count) {
      i = fast_blocks(tile, i, std::make_index_sequence<unroll>(), in...);
      if (i + width <= count) i = careful_vectors(out, i, count, raised, in...);
    }
    if (tile.stream) finish_streaming();
    if (has_first) out.store(0, first);
    if (has_last) out.store(count - width, last);
    return raised;
  }

  static KERNEL int replace_rare(const Tile& tile, In<Arguments>... in) {
    auto seen = Kernel::apply(in.load_some(std::max<std::ptrdiff_t>(0, tile.count - width), tile.count)...).rare;
#pragma GCC unroll 4
    for (std::ptrdiff_t i = 0, end = tile.count - width; i < end; i += width) {
      seen = seen | Kernel::apply(in.load(i)...).rare;
    }
    if (!any(seen) || !tile.outputs[0]) return any(seen);

    const Element ordinary = any(Kernel::apply(Arguments(0.5)...).rare) ? 2 : 0.5;
    for (std::ptrdiff_t i = 0; i < tile.count; i += width) {
      const auto rare = Kernel::apply(in.load_some(i, tile.count - i)...).rare;
      Element* to = reinterpret_cast<Element*>(tile.outputs[0]) + i;
      ((Memory<Value>::store(to, select(rare, ordinary, in.load_some(i, tile.count - i))), to += screen_stride), ...);
    }
    return 1;
  }

  static KERNEL int mend_rare(const Tile& tile, In<Arguments>... in) {
    const auto* from_mkl = reinterpret_cast<const Element*>(tile.inputs[sizeof...(Arguments)]);
    Element* const out = reinterpret_cast<Element*>(tile.outputs[0]);
    Errors<Element> errors;
    for (std::ptrdiff_t i = 0; i < tile.count; i += width) {
      const std::ptrdiff_t left = tile.count - i;
      const Result attempt = {Memory<Value>::load(from_mkl + i), Kernel::apply(in.load_some(i, left)...).rare};
      store_some(out + i, complete<Kernel>(attempt, errors, in.load_some(i, left)...), left);
    }
    return errors.bits();
  }
};

}  // namespace fastmath

#define FASTMATH_LOOP(symbol, ...) \
  FASTMATH_EXPORT int fastmath_##symbol(const fastmath::Tile* tile) { return __VA_ARGS__(*tile); }

#if defined(__x86_64__) && !defined(FASTMATH_ISA_EMULATED64)
#define FASTMATH_MKL_LOOP FASTMATH_LOOP
#else
#define FASTMATH_MKL_LOOP(...)
#endif
