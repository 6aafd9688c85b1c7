// An array that is made of boxes of others: a roll, a padding, a concatenation or a repetition.
#include <algorithm>
#include <functional>
#include <numeric>

#include "gather.hpp"
#include "indirect.hpp"

namespace fastmath {
namespace {

class Patchwork : public Indirect {
 public:
  Patchwork(int size, int dimensions, const ptrdiff_t* shape, const std::vector<Patch>& patches)
      : Indirect(size), dimensions_(dimensions), patches_(patches) {
    constexpr ptrdiff_t large = 1 << 16;
    std::copy_n(shape, dimensions, shape_);
    if (std::accumulate(shape, shape + dimensions, ptrdiff_t(1), std::multiplies()) >= large) {
      given_shape_.assign(shape, shape + dimensions), given_patches_ = patches;
    }
    for (int axis = dimensions_ - 1; axis > 0; axis--) {
      if (merges(axis)) merge(axis);
    }
  }

  // It goes through the elements in planes: a part of a row, or whole rows that follow each other.
  const char* fetch(ptrdiff_t first, ptrdiff_t count, char* tile) const override {
    const int last = dimensions_ - 1, second = std::max(last - 1, 0);
    const ptrdiff_t width = shape_[last];
    for (ptrdiff_t done = 0; done < count;) {
      ptrdiff_t at[most_patch_axes], rest = first + done;
      for (int axis = last; axis > 0; rest /= shape_[axis--]) at[axis] = rest % shape_[axis];
      at[0] = rest;
      const ptrdiff_t columns = std::min(width - at[last], count - done);
      const bool is_whole_row = last && columns == width;
      const ptrdiff_t rows = is_whole_row ? std::min((count - done) / width, shape_[second] - at[second]) : 1;
      for (const Patch& patch : patches_) {
        const ptrdiff_t left = std::max(at[last], patch.starts[last]);
        const ptrdiff_t across = std::min(at[last] + columns, patch.starts[last] + patch.extents[last]) - left;
        const ptrdiff_t top = last ? std::max(at[second], patch.starts[second]) : 0;
        const ptrdiff_t bottom = last ? std::min(at[second] + rows, patch.starts[second] + patch.extents[second]) : 1;
        const ptrdiff_t down = bottom - top;
        const char* from = across > 0 && down > 0 ? plane_of(patch, at) : nullptr;
        if (!from) continue;
        const ptrdiff_t step = patch.strides[last], row_step = last ? patch.strides[second] : 0;
        from += (left - patch.starts[last]) * step + (last ? top - patch.starts[second] : 0) * row_step;
        if (across * down == count && step == size && (down == 1 || row_step == across * size)) return from;
        char* const to = tile + (done + (last ? top - at[second] : 0) * width + left - at[last]) * size;
        copy_between({to, size, width * size}, {const_cast<char*>(from), step, row_step}, down, across, size);
      }
      done += rows * columns;
    }
    return tile;
  }

  const std::vector<Patch>* patches_of(int dimensions, const ptrdiff_t* shape) const override {
    return std::equal(shape, shape + dimensions, given_shape_.begin(), given_shape_.end()) ? &given_patches_ : nullptr;
  }

 private:
  int dimensions_;
  ptrdiff_t shape_[most_patch_axes];
  std::vector<Patch> patches_;
  // As they were before any axes were merged.
  std::vector<ptrdiff_t> given_shape_;
  std::vector<Patch> given_patches_;

  // The start of the patch's last two axes, at these places on the others. Null if it is not there.
  const char* plane_of(const Patch& patch, const ptrdiff_t* at) const {
    const char* found = patch.data;
    for (int axis = 0; axis < dimensions_ - 2; axis++) {
      const ptrdiff_t index = at[axis] - patch.starts[axis];
      if (index < 0 || index >= patch.extents[axis]) return nullptr;
      found += index * patch.strides[axis];
    }
    return found;
  }

  // Whether each patch is one run along this axis and the one before.
  bool merges(int axis) const {
    return std::all_of(patches_.begin(), patches_.end(), [&](const Patch& patch) {
      const bool follows = patch.strides[axis - 1] == patch.strides[axis] * shape_[axis] || shape_[axis] == 1;
      return patch.extents[axis - 1] == 1 || (patch.extents[axis] == shape_[axis] && follows);
    });
  }

  void merge(int axis) {
    const auto drop = [&](ptrdiff_t* fields) { std::copy(fields + axis + 1, fields + dimensions_, fields + axis); };
    for (Patch& patch : patches_) {
      patch.starts[axis - 1] = patch.starts[axis - 1] * shape_[axis] + patch.starts[axis];
      patch.extents[axis - 1] *= patch.extents[axis];
      if (shape_[axis] > 1) patch.strides[axis - 1] = patch.strides[axis];
      drop(patch.starts), drop(patch.extents), drop(patch.strides);
    }
    shape_[axis - 1] *= shape_[axis];
    drop(shape_), dimensions_--;
  }
};

}  // namespace

Indirect* new_patchwork(int size, int dimensions, const ptrdiff_t* shape, const std::vector<Patch>& patches) {
  return new Patchwork(size, dimensions, shape, patches);
}

}  // namespace fastmath
