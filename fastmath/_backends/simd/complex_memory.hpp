// Moving complex numbers between memory, where their parts take turns, and registers, where each part has its own.
#pragma once
#include <utility>

#include "memory.hpp"

namespace fastmath {

// Lanes in whichever order is the quickest to shuffle. That suits a kernel whose operands are all complex.
template <class T> struct InAnyOrder : ComplexLanes<T> {
  KERNEL InAnyOrder(ComplexLanes<T> z) : ComplexLanes<T>(z) {}
};

template <class Value, class... Operands> struct Held { using Type = Value; };
template <class T, class... Parts> struct Held<ComplexLanes<T>, ComplexLanes<Parts>...> { using Type = InAnyOrder<T>; };

// Numbers keep their order within each block of this many lanes.
template <class T, int Block> struct ComplexMemory {
  using Element = Complex<T>;
  using Parts = Memory<Lanes<T>>;
  static constexpr int width = Parts::width;

#if defined(FASTMATH_VECTOR_BYTES)
  static KERNEL ComplexLanes<T> load(const Element* from) {
    const Lanes<T> a = Parts::load(&from->re), b = Parts::load(&from[width / 2].re);
    return {part<0>(a, b, lanes), part<1>(a, b, lanes)};
  }
  static KERNEL void store(Element* to, ComplexLanes<T> z) {
    Parts::store(&to->re, half<0>(z, lanes)), Parts::store(&to[width / 2].re, half<1>(z, lanes));
  }

  // An array is aligned only as its parts are, so it may be that none of its elements starts a vector.
  static KERNEL void stream(Element* to, ComplexLanes<T> z) {
    if (reinterpret_cast<std::uintptr_t>(to) % sizeof(Element)) return store(to, z);
    Parts::stream(&to->re, half<0>(z, lanes)), Parts::stream(&to[width / 2].re, half<1>(z, lanes));
  }

 private:
  static constexpr auto lanes = std::make_integer_sequence<int, width>();

  template <int Which, int... I> static KERNEL Lanes<T> part(Lanes<T> a, Lanes<T> b, std::integer_sequence<int, I...>) {
    return Lanes<T>::of(__builtin_shufflevector(
        a.raw, b.raw, (I % Block * 2 / Block * width + I / Block * Block + 2 * I % Block + Which)...));
  }
  template <int Which, int... I> static KERNEL Lanes<T> half(ComplexLanes<T> z, std::integer_sequence<int, I...>) {
    return Lanes<T>::of(__builtin_shufflevector(
        z.re.raw, z.im.raw, (I % 2 * width + I / Block * Block + (Which * Block + I % Block) / 2)...));
  }
#else
  static KERNEL ComplexLanes<T> load(const Element* from) { return *from; }
  static KERNEL void store(Element* to, ComplexLanes<T> z) { *to = {z.re.raw, z.im.raw}; }
  static KERNEL void stream(Element* to, ComplexLanes<T> z) { store(to, z); }
#endif
};

template <class T> struct Memory<ComplexLanes<T>> : ComplexMemory<T, Lanes<T>::width> {};
template <class T> struct Memory<InAnyOrder<T>> : ComplexMemory<T, 16 / sizeof(T)> {};

}  // namespace fastmath
