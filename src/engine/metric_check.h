#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/record.h"

namespace tunewright {

// Notices metrics that were named but are never reported, which is nearly always a misspelling.
class MetricCheck {
 public:
  explicit MetricCheck(std::vector<std::string> metrics) : unseen_(std::move(metrics)) {}

  void see(const Map& result);
  // Call for a completed trial. The message names the first metric that no trial has reported, and
  // the keys that this trial did report. Nothing if the trial reported no metric at all.
  [[nodiscard]] std::optional<std::string> complaint(const Trial& trial) const;

  [[nodiscard]] Value save() const;
  void load(const Value& state);

 private:
  std::vector<std::string> unseen_;
};

}  // namespace tunewright
