// Copies between a box of a strided operand and a packed tile.
#pragma once
#include "tiling.hpp"

namespace fastmath {

enum class Direction { gather, scatter };

void move_box(Direction, const Tiling&, const Box&, int operand, int element_size, char* tile);

// Only the elements at `positions` of the box, which ascend. They are packed in the tile.
void move_selected(Direction, const Tiling&, const Box&, int operand, int element_size, char* tile,
                   const std::uint16_t* positions, ptrdiff_t count);

// Repeats one element, which may be the tile's first.
void fill(char* tile, const char* element, int element_size, ptrdiff_t count);

}  // namespace fastmath
