#include "engine/metric_check.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/values.h"
#include "model/keys.h"

namespace tunewright {

void MetricCheck::see(const Map& result) {
  std::erase_if(unseen_, [&](const auto& metric) { return result.find_flat(metric) != nullptr; });
}

std::optional<std::string> MetricCheck::complaint(const Trial& trial) const {
  if (unseen_.empty()) {
    return std::nullopt;
  }
  std::vector<std::string> reported;
  const auto note = [&](std::string_view key, const Value& /*value*/) {
    if (!keys::is_automatic(key)) {
      reported.emplace_back(key);
    }
  };
  for_each_flat(*trial.last_result, note);
  for_each_flat(trial.earlier_values, note);
  if (reported.empty()) {
    return std::nullopt;
  }
  const std::string nearest = nearest_spelling(unseen_.front(), reported);
  return fmt::format("no trial has reported '{}'; {} ended having reported: {}{}", unseen_.front(),
                     trial.plan.name, fmt::join(reported, ", "),
                     nearest.empty() ? "" : ". Did you mean '" + nearest + "'?");
}

Value MetricCheck::save() const { return List{{unseen_.begin(), unseen_.end()}}; }

void MetricCheck::load(const Value& state) {
  const std::vector<Value>& saved = state.as_list().items;
  std::erase_if(unseen_,
                [&](const auto& metric) { return std::ranges::count(saved, Value(metric)) == 0; });
}

}  // namespace tunewright
