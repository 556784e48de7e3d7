#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "tunewright/value.h"

namespace tunewright {

// Follows the final losses of a search's trials, in the order of their ends, and tells real
// improvements from those that luck explains. docs/steering.md states the rule for users.
class ImprovementTracker {
 public:
  // With `min_delta`, a gain is real if it is larger than that.
  explicit ImprovementTracker(std::optional<double> min_delta = std::nullopt)
      : min_delta_(min_delta) {}

  // A loss that is not finite counts as a trial, and improves nothing.
  void add(double loss);

  [[nodiscard]] std::int64_t trials() const { return trials_; }
  // Since the first whose loss is within the margin of the best.
  [[nodiscard]] std::int64_t trials_since_improvement() const;
  // The largest gain that is not a real one.
  [[nodiscard]] double margin() const;
  // Whether the search has gone long enough without a real improvement to expect no further one.
  [[nodiscard]] bool has_levelled_off() const;

  [[nodiscard]] Map save() const;
  void load(const Map& state);

 private:
  std::optional<double> min_delta_;
  std::int64_t trials_ = 0;
  std::vector<double> records_;        // each loss that was the best so far
  std::vector<double> record_trials_;  // how many trials had ended by then
  std::vector<double> first_;          // the earliest finite losses, sorted
  std::vector<double> lowest_;         // sorted
};

// Whether more trials are likely to help, as a sentence. Empty while it is too early to say.
std::string describe_outlook(const ImprovementTracker& tracker, const std::string& metric);
// Whether that question applies to an experiment with this definition: it has one objective, no
// grid, and configs that stay as they are.
bool has_outlook(const Map& definition);

}  // namespace tunewright
