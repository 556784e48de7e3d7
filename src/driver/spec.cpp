#include "driver/spec.h"

#include <algorithm>

#include "model/space/node.h"

namespace tunewright {

ExperimentSpec default_spec(Door door) {
  ExperimentSpec spec{.door = door};
  switch (door) {
    case Door::kPython:
      spec.search.searcher = "random";  // as in Ray Tune
      break;
    case Door::kCpp:
      spec.execution = Execution::kThreads;
      break;
    case Door::kCommand:
      spec.if_exists = IfExists::kRefuse;
      spec.backend.name = "local";  // an address alone does not choose Ray
      spec.echoes_output = false;
      spec.reuses_workers = true;  // the worker starts each trial's program anew all the same
      spec.settings.most_silent_failures = 10;
      break;
  }
  return spec;
}

std::optional<std::int64_t> default_num_samples(const ExperimentSpec& spec) {
  constexpr std::int64_t kCommandSamples = 20;
  const std::int64_t repeat = std::max<std::int64_t>(spec.repeat, 1);  // not validated yet
  const Space::Node& root = spec.search.space.node();
  if (spec.door != Door::kCommand || root.has_grid || root.kind == NodeKind::kConstant) {
    return repeat;
  }
  const std::int64_t whole_repeats = (((kCommandSamples - 1) / repeat) + 1) * repeat;
  return spec.settings.time_budget_s || spec.settings.cost_budget ? std::nullopt
                                                                  : std::optional(whole_repeats);
}

std::string backend_name(const ExperimentSpec& spec) {
  const BackendOptions& backend = spec.backend;
  return !backend.name.empty() ? backend.name : backend.address ? "ray" : "local";
}

}  // namespace tunewright
