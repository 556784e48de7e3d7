#include "search/numerics/points.h"

#include <algorithm>

namespace tunewright {

void Points::add(std::span<const double> point) {
  if (size_ == capacity_) {
    // Not a power of two, which would put every column in the same cache set.
    const std::size_t capacity = (2 * capacity_) + simd::kPanelWidth;
    std::vector<double> columns(capacity * dimensions_);
    for (std::size_t axis = 0; axis < dimensions_; ++axis) {
      std::copy_n(columns_.data() + (axis * capacity_), size_, columns.data() + (axis * capacity));
    }
    columns_ = std::move(columns);
    capacity_ = capacity;
  }
  rows_.insert(rows_.end(), point.begin(), point.end());
  for (std::size_t axis = 0; axis < dimensions_; ++axis) {
    columns_[(axis * capacity_) + size_] = point[axis];
  }
  ++size_;
}

}  // namespace tunewright
