// A smooth function as 16 polynomials: one for each quarter of four binades of x + shift. The piece is then just
// some bits of that sum, and each coefficient is one shuffle on AVX-512.
//
// A row of a table holds two coefficients for each piece, lowest first. Four rows make degree 7, for float32.
// Then come the constant's high and low parts for float64, and seven rows that make degree 14.
#pragma once
#include "precise.hpp"

namespace fastmath {

using PieceTable = f64[12][32];

struct Piece {
  U64 index;
  // x less the middle of the piece.
  F64 t;

  KERNEL Piece(F64 x, f64 shift) : Piece(x, shift, x + shift) {}
  KERNEL Piece(F64 x, f64 shift, F64 sum)
      : index(bits(sum) >> 50), t(x - (from_bits((bits(sum) & ~0ull << 50) | 1ull << 49) - shift)) {}

  template <class T> KERNEL Precise<T> in(const PieceTable& table) const {
    if constexpr (Precise<T>::is_pair) {
      const Pair<f64> constant = lookup_pair(table[4], index);
      const F64 slope = rows<5, 12>(table), hi = mul_add(t, slope, constant.hi);
      return {hi, mul_add(t, slope, constant.hi - hi) + constant.lo};
    } else {
      return {rows<0, 4>(table), 0};
    }
  }

 private:
  template <int Row, int End> KERNEL F64 rows(const PieceTable& table) const {
    const Pair<f64> two = lookup_pair(table[Row], index);
    if constexpr (Row + 1 == End) return mul_add(two.lo, t, two.hi);
    else return mul_add(rows<Row + 1, End>(table), t * t, mul_add(two.lo, t, two.hi));
  }
};

}  // namespace fastmath
