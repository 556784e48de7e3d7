#include "search/sources.h"

#include <fmt/format.h>

#include "base/values.h"
#include "model/space/revision.h"

namespace tunewright {
namespace {

Source& inner_of(const Source& source, std::string_view action) {
  if (source.inner() == nullptr) {
    throw InvalidArgument(
        fmt::format("the searcher {} cannot {}", to_text(source.describe()["name"]), action));
  }
  return *source.inner();
}

}  // namespace

Proposal Source::complete(TrialId trial, const Map& point) const {
  return inner_of(*this, "take a config").complete(trial, point);
}

void Source::set_samples(std::optional<std::int64_t> num_samples, std::int64_t added) {
  inner_of(*this, "change its number of samples").set_samples(num_samples, added);
}

void Source::set_ranges(const Map& ranges) {
  inner_of(*this, "change its ranges while it runs, as the built-in ones can").set_ranges(ranges);
}

void Source::set_concurrency(std::optional<std::int64_t> max_concurrent) {
  if (inner() != nullptr) {
    inner()->set_concurrency(max_concurrent);
  }
}

Space space_of(const Source& source) {
  const Map description = source.describe();
  const Value* space = description.find("space");
  return space != nullptr && space->is_map() ? Space::from_description(*space) : Space();
}

Proposal draw_added(const Layout& layout, const Constraints& constraints, const Map& point,
                    Rng rng) {
  const Preset preset = preset_of_added(layout, point);
  std::optional<Constraints::Drawn> drawn = constraints.draw(rng, preset.point, preset.values);
  if (!drawn) {
    constraints.refuse("the point");
  }
  return {std::move(drawn->sample.value.as_map()), std::move(drawn->sample.varied),
          Map{{std::string(kAddedKey), true}}};
}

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
