#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/space/constraints.h"
#include "search/source.h"

namespace tunewright {

// The cells of the grids that a preset does not fix. A cell is a mixed-radix number whose first
// digit varies fastest, so the product of the grids is never built.
class GridWalk {
 public:
  // The layout and the constraints must outlive the walk.
  GridWalk(const Layout& layout, const Constraints& constraints, Preset preset);

  [[nodiscard]] const Preset& preset() const { return preset_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  // How many cells pass `admits`. Nothing if there are too many to count.
  [[nodiscard]] std::optional<std::int64_t> admitted() const { return admitted_; }
  // False if the cell breaks a constraint, or differs from an earlier one only in inactive grids.
  [[nodiscard]] bool admits(std::int64_t cell) const;

  // The coordinates that the cell and the preset fix; the others are NaN.
  [[nodiscard]] Point point_of(std::int64_t cell) const;
  [[nodiscard]] List digits_of(std::int64_t cell) const;
  // The cell with a proposal's grid values. If a grid holds a value twice, `digits` picks between
  // the two; the digits may come from another space.
  [[nodiscard]] std::optional<std::int64_t> cell_of(const Proposal& proposal,
                                                    const Value* digits) const;

 private:
  struct Axis {
    const Layout::Slot* slot;
    std::int64_t radix;
    std::int64_t stride;

    [[nodiscard]] std::int64_t digit(std::int64_t cell) const { return cell / stride % radix; }
  };

  void count_admitted();

  const Constraints* constraints_;
  const Layout* layout_;
  Preset preset_;
  std::vector<Axis> axes_;
  std::int64_t size_ = 1;
  bool admits_all_ = true;
  std::optional<std::int64_t> admitted_;
};

}  // namespace tunewright
