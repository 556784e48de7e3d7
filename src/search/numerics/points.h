#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "search/numerics/simd.h"

namespace tunewright {

// A list of points, held both by point and, for SIMD, by dimension.
class Points {
 public:
  explicit Points(std::size_t dimensions) : dimensions_(dimensions) {}

  void add(std::span<const double> point);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t dimensions() const { return dimensions_; }
  [[nodiscard]] std::span<const double> operator[](std::size_t index) const {
    return std::span(rows_).subspan(index * dimensions_, dimensions_);
  }
  // The points from `first` on. They are followed by zeros up to a multiple of the panel width.
  [[nodiscard]] simd::Columns columns(std::size_t first = 0) const {
    return {columns_.data() + first, capacity_};
  }

 private:
  std::size_t dimensions_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
  std::vector<double> rows_;
  std::vector<double> columns_;
};

}  // namespace tunewright
