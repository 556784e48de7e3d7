#include "model/objectives.h"

#include "tunewright/error.h"

namespace tunewright {

std::vector<Objective> pair_objectives(const std::vector<std::string>& metrics,
                                       const std::vector<std::string>& modes) {
  if (metrics.empty() && !modes.empty()) {
    throw InvalidArgument("a mode needs a metric");
  }
  if (modes.size() != 1 && modes.size() != metrics.size()) {
    throw InvalidArgument("give a mode, min or max, for all metrics or for each");
  }
  std::vector<Objective> objectives;
  objectives.reserve(metrics.size());
  for (const std::string& metric : metrics) {
    objectives.push_back({metric, parse_mode(modes[modes.size() == 1 ? 0 : objectives.size()])});
  }
  return objectives;
}

}  // namespace tunewright
