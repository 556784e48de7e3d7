#pragma once

#include <string>
#include <vector>

#include "model/expression.h"
#include "model/record.h"

namespace tunewright {

// What an experiment's results must meet for a trial to count as its best.
class ResultConstraints {
 public:
  ResultConstraints() = default;
  explicit ResultConstraints(const std::vector<std::string>& texts)
      : conditions_(texts.begin(), texts.end()) {}
  // Takes an experiment's definition.
  explicit ResultConstraints(const Map& definition);

  [[nodiscard]] bool empty() const { return conditions_.empty(); }
  [[nodiscard]] std::vector<std::string> texts() const;
  // The keys that they read.
  [[nodiscard]] std::vector<std::string> metrics() const;
  // A constraint that cannot be evaluated is not met.
  [[nodiscard]] bool are_met_by(const Map& metrics) const;
  // Judges the latest value of each key.
  [[nodiscard]] bool are_met_by(const Trial& trial) const;

 private:
  std::vector<Expression> conditions_;
};

}  // namespace tunewright
