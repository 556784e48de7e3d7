#include "search/sources.h"

namespace tunewright {

Map describe_search(Map description, const SearchSpec& plan) {
  const auto add = [&](std::string_view key, const auto& items, const auto& describe) {
    List list;
    for (const auto& item : items) {
      list.items.emplace_back(describe(item));
    }
    if (!items.empty()) {
      description.set(key, std::move(list));
    }
  };
  add("points_to_evaluate", plan.points_to_evaluate, std::identity());
  add("constraints", plan.constraints,
      [](const Constraint& constraint) { return constraint.text; });
  add("result_constraints", plan.result_constraints, std::identity());
  description.set("space", plan.space.describe());
  return description;
}

void require_steady_configs(const Source::Context& context) {
  if (context.scheduler.changes_configs) {
    throw InvalidArgument(
        "a search algorithm cannot be combined with a scheduler that changes configs, such as "
        "population based training; use the searcher 'auto' or 'random'");
  }
}

}  // namespace tunewright
