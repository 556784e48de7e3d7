#pragma once

#include <functional>
#include <vector>

#include "tunewright/searcher.h"

namespace tunewright {

// Each trial's first and final observation, in order, packed as numbers. A searcher can be rebuilt
// from these alone. Each point is stored once.
class ObservationLog {
 public:
  ObservationLog() = default;
  // The inverse of save. Throws InvalidArgument for anything else.
  explicit ObservationLog(const Value& saved);

  void add_first(const Observation& observation);
  void add_final(const Observation& observation);
  void replay(const std::function<void(const Observation&)>& visit) const;
  [[nodiscard]] Value save() const;

 private:
  void add_list(const std::vector<double>& numbers);

  std::vector<double> numbers_;
  List memos_;                 // those that are not null
  std::vector<double> costs_;  // of the final observations, up to the last that has one
  std::size_t finals_ = 0;
};

}  // namespace tunewright
