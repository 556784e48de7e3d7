#include "model/result_constraints.h"

#include <algorithm>

#include "tunewright/error.h"

namespace tunewright {

ResultConstraints::ResultConstraints(const Map& definition) {
  if (const Value* texts = definition.find_flat("source/result_constraints")) {
    for (const Value& text : texts->as_list().items) {
      conditions_.emplace_back(text.as_string());
    }
  }
}

std::vector<std::string> ResultConstraints::texts() const {
  std::vector<std::string> all;
  for (const Expression& condition : conditions_) {
    all.push_back(condition.text());
  }
  return all;
}

std::vector<std::string> ResultConstraints::metrics() const {
  std::vector<std::string> keys;
  for (const Expression& condition : conditions_) {
    keys.insert(keys.end(), condition.names().begin(), condition.names().end());
  }
  return keys;
}

bool ResultConstraints::are_met_by(const Trial& trial) const {
  return empty() || are_met_by(trial.latest_metrics());
}

bool ResultConstraints::are_met_by(const Map& metrics) const {
  try {
    return std::ranges::all_of(conditions_, [&](const Expression& condition) {
      return condition.violation(metrics).value_or(1) <= 0;
    });
  } catch (const InvalidArgument&) {
    return false;
  }
}

}  // namespace tunewright
