// Operations on floats. An approximate instruction gives what the host's library does, not a GPU's own bits.
#pragma once

#include <cfenv>
#include <cmath>

#include "integers.hpp"

// A format reads a register as a value, and rounds a value to a register's bits.
struct Float64 {
  using Value = double;
  static constexpr double smallest_normal = 0x1p-1022;
  static double read(u64 x) { return std::bit_cast<double>(x); }
  static u64 write(double x) { return std::bit_cast<u64>(x); }
};

// Below 64 bits, arithmetic gives one NaN, whose sign is clear.
struct Float32 {
  using Value = float;
  static constexpr float smallest_normal = 0x1p-126f;
  static float read(u64 x) { return std::bit_cast<float>(u32(x)); }
  static u64 write(float x) { return x != x ? 0x7fffffff : std::bit_cast<u32>(x); }
};

template <int FractionBits>
struct Half {
  using Value = double;
  static constexpr int least_exponent = 2 - (1 << (14 - FractionBits));
  static constexpr u64 one = 1 << FractionBits, infinity = 0x8000 - one;
  static constexpr double smallest_normal = FractionBits == 10 ? 0x1p-14 : 0x1p-126;

  [[gnu::noinline]] static double read(u64 x) {
    u64 size = x & 0x7fff, field = size / one;
    double value = size > infinity    ? NAN
                   : size == infinity ? INFINITY
                   : field            ? std::ldexp(one + size % one, least_exponent + int(field) - 1 - FractionBits)
                                      : std::ldexp(size, least_exponent - FractionBits);
    return x & 0x8000 ? -value : value;
  }

  [[gnu::noinline]] static u64 write(double x) {
    if (x != x) return 0x7fff;
    u64 sign = std::signbit(x) ? 0x8000 : 0;
    if (std::isinf(x)) return sign | infinity;
    int exponent = std::max(std::ilogb(x), least_exponent);
    u64 size = (exponent - least_exponent) * one + u64(std::abs(std::rint(std::ldexp(x, FractionBits - exponent))));
    if (size < infinity) return sign | size;
    int mode = std::fegetround();
    return sign | (mode == FE_TONEAREST || mode == (sign ? FE_DOWNWARD : FE_UPWARD) ? infinity : infinity - 1);
  }
};

using Float16 = Half<10>;
using BFloat16 = Half<7>;

// The rounding mode, for the length of one instruction.
struct Rounding {
  i64 mode;
  explicit Rounding(i64 mode) : mode(mode) {
    constexpr int modes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_DOWNWARD, FE_UPWARD};
    if (mode) std::fesetround(modes[mode]);
  }
  ~Rounding() {
    if (mode) std::fesetround(FE_TONEAREST);
  }
};

// The product of two halves is exact. Their sum is rounded to odd, so that rounding it again does no harm.
inline double fma_of_halves(double a, double b, double c) {
  double product = a * b, sum = product + c, part = sum - product;
  double error = (product - (sum - part)) + (c - part);
  if (!std::isfinite(sum) || error == 0 || Float64::write(sum) & 1) return sum;
  return std::nextafter(sum, error * INFINITY);
}

// Unlike C's, these order the zeros.
template <class Value>
Value smaller(Value a, Value b) {
  return a != a ? b : b != b || a < b || (a == b && std::signbit(a)) ? a : b;
}

template <class Value>
Value larger(Value a, Value b) {
  return a != a ? b : b != b || a > b || (a == b && !std::signbit(a)) ? a : b;
}

inline u64 to_integer(Type type, double x, bool from_float64) {
  if (x != x) return from_float64 || type.bits == 64 ? type.extend(u64(1) << (type.bits - 1)) : 0;
  return saturate(type, i128(std::clamp(std::rint(x), -0x1p65, 0x1p65)));
}

// The expression gives a register's bits.
#define FLOAT_TO_BITS(name, expression)                                                          \
  operations[name + suffix] = OPERATION {                                                        \
    const Type type = instruction.type, source = instruction.source;                             \
    const u64 immediate = instruction.immediate;                                                 \
    u64 *result = warp.operand(instruction, 0), *first = warp.operand(instruction, 1);           \
    u64 *second = warp.operand(instruction, 2), *third = warp.operand(instruction, 3);           \
    Rounding rounding(instruction.rounding);                                                     \
    for_independent_lanes(lanes, [=](int lane) {                                                 \
      u64 raw_a = first[lane], raw_b = second[lane];                                             \
      Value a = Format::read(raw_a), b = Format::read(raw_b), c = Format::read(third[lane]);     \
      result[lane] = (expression);                                                               \
    });                                                                                          \
  }
#define FLOAT(name, expression) FLOAT_TO_BITS(name, Format::write(expression))

template <class Format>
void define_float_operations(const std::string& suffix) {
  using Value = typename Format::Value;
  constexpr bool is_float64 = std::is_same_v<Format, Float64>;
  constexpr bool is_half = !is_float64 && !std::is_same_v<Format, Float32>;

  FLOAT("add", a + b);
  FLOAT("sub", a - b);
  FLOAT("mul", a * b);
  FLOAT("fma", is_half ? Value(fma_of_halves(a, b, c)) : std::fma(a, b, c));
  FLOAT("neg", -a);
  FLOAT("abs", std::abs(a));
  FLOAT("min", smaller(a, b));
  FLOAT("max", larger(a, b));
  FLOAT("min.NaN", a != a || b != b ? a + b : smaller(a, b));
  FLOAT("max.NaN", a != a || b != b ? a + b : larger(a, b));
  FLOAT("ex2", std::exp2(a));
  FLOAT("tanh", std::tanh(a));
  FLOAT("rint", std::rint(a));
  FLOAT("saturate", a > 1 ? 1 : a > 0 ? a : 0);
  FLOAT_TO_BITS("flush", std::abs(a) < Format::smallest_normal ? raw_a & u64(1) << (type.bits - 1) : raw_a);
  // The immediate has a bit for each outcome that counts as true: less, equal, greater, unordered.
  FLOAT_TO_BITS("compare", immediate >> (a < b ? 0 : a == b ? 1 : a > b ? 2 : 3) & 1);

  FLOAT_TO_BITS("cvt.integer", to_integer(type, a, is_float64));
  FLOAT_TO_BITS("cvt.f16", Float16::write(a));
  FLOAT_TO_BITS("cvt.bf16", BFloat16::write(a));
  FLOAT_TO_BITS("cvt.f32", is_float64 ? std::bit_cast<u32>(float(a)) : Float32::write(a));
  FLOAT_TO_BITS("cvt.f64", Float64::write(a));
  FLOAT("from_integer", source.sign ? Value(i64(source.extend(raw_a))) : Value(source.extend(raw_a)));

  if constexpr (!is_half) {
    FLOAT("div", a / b);
    FLOAT("rcp", 1 / a);
    FLOAT("sqrt", std::sqrt(a));
    FLOAT("rsqrt", 1 / std::sqrt(double(a)));
    FLOAT("lg2", std::log2(a));
    FLOAT("sin", std::sin(a));
    FLOAT("cos", std::cos(a));
    FLOAT_TO_BITS("copysign", (raw_a & ~(type.mask >> 1)) | (raw_b & type.mask >> 1));
    // The immediate has a bit for each class that counts as true: NaN, infinite, subnormal, normal or zero.
    FLOAT_TO_BITS("testp", immediate >> (a != a ? 0 : std::isinf(a) ? 1 : a && !std::isnormal(a) ? 2 : 3) & 1);
  }
}
