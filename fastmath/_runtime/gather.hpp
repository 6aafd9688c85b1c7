// Copies between a box of a strided operand and a packed tile.
#pragma once
#include "tiling.hpp"

namespace fastmath {

enum class Direction { gather, scatter };

struct Plane {
  char* data;
  ptrdiff_t column_stride, row_stride;

  char* at(ptrdiff_t row, ptrdiff_t column) const { return data + row * row_stride + column * column_stride; }
  Plane from(ptrdiff_t row, ptrdiff_t column) const { return {at(row, column), column_stride, row_stride}; }
  Plane flipped() const { return {data, row_stride, column_stride}; }
};

void copy_between(Plane to, Plane from, ptrdiff_t rows, ptrdiff_t columns, int element_size);

void move_box(Direction, const Tiling&, const Box&, int operand, int element_size, char* tile);

// Stores those elements of a tile whose bits are set.
void scatter_where(const Tiling&, const Box&, int operand, int element_size, const char* tile,
                   const std::uint64_t* bits);

// Repeats one element, which may be the tile's first.
void fill(char* tile, const char* element, int element_size, ptrdiff_t count);

}  // namespace fastmath
