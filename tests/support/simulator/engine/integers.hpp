// Operations on integers, bits and predicates.
#pragma once

#include "machine.hpp"

using u128 = unsigned __int128;
using i128 = __int128;

// `a` and `b` are extended from the instruction's type. `raw_b`, `c` and `d` are as their registers hold them.
#define INTEGER(name, expression)                                                                   \
  operations[name] = OPERATION {                                                                    \
    const Type type = instruction.type, source = instruction.source;                                \
    const u64 immediate = instruction.immediate;                                                    \
    u64 *result = warp.operand(instruction, 0), *first = warp.operand(instruction, 1);              \
    u64 *second = warp.operand(instruction, 2), *third = warp.operand(instruction, 3);              \
    u64* fourth = warp.operand(instruction, 4);                                                     \
    for_independent_lanes(lanes, [=](int lane) {                                                    \
      u64 raw_a = first[lane], raw_b = second[lane], c = third[lane], d = fourth[lane];             \
      u64 a = type.extend(raw_a), b = type.extend(raw_b);                                           \
      result[lane] = (expression);                                                                  \
    });                                                                                             \
  }

inline i128 widened(Type type, u64 x) { return type.sign ? i128(i64(x)) : i128(x); }
inline u64 low_bits(u64 count) { return count >= 64 ? ~u64(0) : (u64(1) << count) - 1; }

inline u64 saturate(Type type, i128 x) {
  return u64(std::clamp(x, -i128(type.sign), i128(type.sign ? type.sign - 1 : type.mask)));
}

inline u64 shift_right(Type type, u64 x, u32 count) {
  if (type.sign) return i64(x) >> std::min(count, 63u);
  return count < 64 ? x >> count : 0;
}

inline u64 extract_field(Type type, u64 x, u8 start, u8 length) {
  if (!length) return 0;
  Type field{length, low_bits(length), type.sign && length <= 64 ? u64(1) << (length - 1) : 0};
  return field.extend(shift_right(type, x, start));
}

inline u64 insert_field(u64 field, u64 x, u8 start, u8 length) {
  if (start >= 64) return x;
  u64 mask = low_bits(length) << start;
  return (x & ~mask) | (field << start & mask);
}

inline u64 reverse_bits(Type type, u64 x) {
  u64 result = 0;
  for (u64 i = 0; i < type.bits; i++) result = result << 1 | (x >> i & 1);
  return result;
}

inline u64 highest_bit(Type type, u64 x, bool as_shift) {
  u64 width = std::bit_width(type.less(x, 0) ? ~x : x);
  return as_shift && width ? type.bits - width : width - 1;
}

inline u64 permute_bytes(u64 bytes, u64 selectors) {
  u64 result = 0;
  for (int i = 0; i < 4; i++, selectors >>= 4) {
    int8_t byte = bytes >> 8 * (selectors & 7);
    result |= u64(u8(selectors & 8 ? byte >> 7 : byte)) << 8 * i;
  }
  return result;
}

inline u64 look_up_bits(u64 a, u64 b, u64 c, u64 table) {
  u64 result = 0;
  for (int row = 0; row < 8; row++)
    if (table >> row & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
}

inline u64 dot_product(Type a_part, u64 a, Type b_part, u64 b) {
  u64 sum = 0;
  for (u64 i = 0; i < 32 / a_part.bits; i++) sum += a_part.extend(a >> a_part.bits * i) * b_part.extend(b >> 8 * i);
  return sum;
}

inline void define_integer_operations() {
  INTEGER("mov", raw_a);
  INTEGER("selp", c & 1 ? raw_a : raw_b);
  INTEGER("pack", (raw_a & low_bits(immediate)) | raw_b << immediate);
  INTEGER("unpack", raw_a >> immediate);
  INTEGER("cvt", type.extend(source.extend(raw_a)));
  INTEGER("cvt.sat", saturate(type, widened(source, source.extend(raw_a))));

  // Without a third operand, `c` is zero. It is the carry of a sum, and the addend of a product.
  INTEGER("add", raw_a + raw_b + c);
  INTEGER("sub", raw_a - raw_b - c);
  INTEGER("add.carry", u64((u128(a & type.mask) + (b & type.mask) + c) >> type.bits));
  INTEGER("sub.carry", u128(a & type.mask) < u128(b & type.mask) + c);
  INTEGER("mul.lo", a * b + c);
  INTEGER("mul.hi", u64(u128(widened(type, a)) * u128(widened(type, b)) >> type.bits) + c);
  INTEGER("div", b ? u64(widened(type, a) / widened(type, b)) : ~u64(0));
  INTEGER("rem", b ? u64(widened(type, a) % widened(type, b)) : ~u64(0));
  INTEGER("dot", dot_product(type, raw_a, source, raw_b >> immediate) + c);
  INTEGER("neg", -a);
  INTEGER("abs", i64(a) < 0 ? -a : a);
  INTEGER("min", type.less(a, b) ? a : b);
  INTEGER("max", type.less(a, b) ? b : a);
  // The immediate has a bit for each outcome that counts as true: less, equal, greater.
  INTEGER("compare", (type.less(a, b) ? immediate : a == b ? immediate >> 1 : immediate >> 2) & 1);

  INTEGER("and", raw_a & raw_b);
  INTEGER("or", raw_a | raw_b);
  INTEGER("xor", raw_a ^ raw_b);
  INTEGER("not", ~raw_a);
  INTEGER("cnot", !a);
  INTEGER("lop3", look_up_bits(a, b, c, d));
  INTEGER("shl", u32(raw_b) < 64 ? a << u32(raw_b) : 0);
  INTEGER("shr", shift_right(type, a, raw_b));
  INTEGER("shf.l.wrap", (b << 32 | a) << (c & 31) >> 32);
  INTEGER("shf.r.wrap", (b << 32 | a) >> (c & 31));
  INTEGER("shf.l.clamp", (b << 32 | a) << std::min(u32(c), 32u) >> 32);
  INTEGER("shf.r.clamp", (b << 32 | a) >> std::min(u32(c), 32u));
  INTEGER("bfe", extract_field(type, a, raw_b, c));
  INTEGER("bfi", insert_field(a, b, c, d));
  INTEGER("bfind", highest_bit(type, a, immediate));
  INTEGER("brev", reverse_bits(type, a));
  INTEGER("popc", std::popcount(a));
  INTEGER("clz", type.bits - std::bit_width(a));
  INTEGER("prmt", permute_bytes(b << 32 | a, c));
}
