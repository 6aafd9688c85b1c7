// Cuts a call at the borders of its patchworks. In each cell they are plain strided memory, which needs no copy.
#pragma once
#include <algorithm>
#include <vector>

#include "executor.hpp"

namespace fastmath {

class Cells {
 public:
  Cells(const Operands& whole, int operand_count) : whole_(whole), patches_(operand_count) {
    for (int i = 0; i < operand_count; i++) {
      if (whole.indirect[i] && !(patches_[i] = whole.indirect[i]->patches_of(whole.dimensions, whole.shape))) return;
    }
    for (int axis = 0; axis < whole.dimensions; axis++) {
      std::vector<std::ptrdiff_t> found = {0, whole.shape[axis]};
      for (const auto* patches : patches_) {
        for (std::size_t k = 0; patches && k < patches->size(); k++) found.push_back((*patches)[k].starts[axis]);
      }
      std::sort(found.begin(), found.end());
      found.erase(std::unique(found.begin(), found.end()), found.end());
      borders_.push_back(std::move(found));
    }
  }

  // A thin cell across the rows takes a cache line for each element, so the rows must be long.
  bool are_worth_it() const {
    constexpr std::ptrdiff_t most_cells = 32, least_row_for_each = 160;
    if (borders_.empty()) return false;
    const std::ptrdiff_t across = borders_.back().size() - 1;
    return count() <= most_cells && across > 1 && borders_.back().back() >= across * least_row_for_each;
  }

  std::ptrdiff_t count() const {
    std::ptrdiff_t product = 1;
    for (const auto& borders : borders_) product = std::min<std::ptrdiff_t>(product * (borders.size() - 1), 1 << 20);
    return product;
  }

  // They last until the next call.
  Operands operands_of(std::ptrdiff_t cell) {
    const int dimensions = whole_.dimensions;
    std::ptrdiff_t starts[most_patch_axes];
    for (int axis = dimensions - 1; axis >= 0; cell /= borders_[axis--].size() - 1) {
      const std::ptrdiff_t* const pair = &borders_[axis][cell % (borders_[axis].size() - 1)];
      starts[axis] = pair[0], shape_[axis] = pair[1] - pair[0];
    }
    data_.assign(whole_.data, whole_.data + patches_.size());
    strides_.assign(whole_.strides, whole_.strides + patches_.size() * dimensions);
    for (std::size_t i = 0; i < patches_.size(); i++) {
      const Patch* const patch = patches_[i] ? patch_at(*patches_[i], starts) : nullptr;
      if (patch) {
        data_[i] = const_cast<char*>(patch->data);
        std::copy_n(patch->strides, dimensions, &strides_[i * dimensions]);
      }
      for (int axis = 0; axis < dimensions; axis++) {
        data_[i] += (starts[axis] - (patch ? patch->starts[axis] : 0)) * strides_[i * dimensions + axis];
      }
    }
    return {dimensions, shape_, data_.data(), strides_.data()};
  }

 private:
  const Operands& whole_;
  std::vector<const std::vector<Patch>*> patches_;
  std::vector<std::vector<std::ptrdiff_t>> borders_;  // along each axis, with both its ends
  std::vector<char*> data_;
  std::vector<std::ptrdiff_t> strides_;
  std::ptrdiff_t shape_[most_patch_axes];

  const Patch* patch_at(const std::vector<Patch>& patches, const std::ptrdiff_t* place) const {
    return &*std::find_if(patches.begin(), patches.end(), [&](const Patch& patch) {
      for (int axis = 0; axis < whole_.dimensions; axis++) {
        if (place[axis] < patch.starts[axis] || place[axis] >= patch.starts[axis] + patch.extents[axis]) return false;
      }
      return true;
    });
  }
};

}  // namespace fastmath
