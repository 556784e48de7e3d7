#include "search/sources.h"

namespace tunewright {

Map describe_search(Map description, const SearchSpec& spec) {
  const auto add = [&](std::string_view key, const auto& items, const auto& describe) {
    List list;
    for (const auto& item : items) {
      list.items.emplace_back(describe(item));
    }
    if (!items.empty()) {
      description.set(key, std::move(list));
    }
  };
  add("points_to_evaluate", spec.points_to_evaluate, std::identity());
  add("constraints", spec.constraints,
      [](const Constraint& constraint) { return constraint.text; });
  add("result_constraints", spec.result_constraints, std::identity());
  description.set("space", spec.space.describe());
  return description;
}

void require_fixed_configs(const Source::Context& context) {
  if (context.scheduler.changes_configs) {
    throw InvalidArgument(
        "a search algorithm cannot be combined with a scheduler that changes configs, such as "
        "population based training; use the searcher 'auto' or 'random'");
  }
}

}  // namespace tunewright
