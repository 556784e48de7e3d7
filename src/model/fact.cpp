#include "model/fact.h"

#include <algorithm>
#include <unordered_set>

#include "base/overloaded.h"
#include "base/values.h"

namespace tunewright {
namespace {

bool has_same_numbers(const Map& previous, const Map& next) {
  return std::ranges::equal(previous, next, [](const Entry& before, const Entry& after) {
    return before.key == after.key &&
           (before.value.is_map() ? after.value.is_map() && has_same_numbers(before.value.as_map(),
                                                                             after.value.as_map())
                                  : !before.value.number() || after.value.number());
  });
}

void keep_earlier_values(Trial& trial, const Map& next) {
  if (trial.last_result->empty() || has_same_numbers(*trial.last_result, next)) {
    return;
  }
  std::unordered_set<std::string> seen;
  for_each_flat(next, [&](std::string_view key, const Value& value) {
    if (value.number()) {
      seen.emplace(key);
    }
  });
  Map earlier;
  earlier.reserve(trial.last_result->size() + trial.earlier_values.size());
  for_each_flat(*trial.last_result, [&](std::string_view key, const Value& value) {
    if (value.number() && seen.emplace(key).second) {
      earlier.append({std::string(key), value});
    }
  });
  for (Entry& entry : trial.earlier_values) {
    if (!seen.contains(entry.key)) {
      earlier.append(std::move(entry));
    }
  }
  trial.earlier_values = std::move(earlier);
}

void apply_report(Trial& trial, const fact::Reported& report) {
  keep_earlier_values(trial, *report.result);
  trial.last_result = report.result;
  trial.state.position = report.position;
  if (report.position > trial.state.judged) {
    trial.state.judged = report.position;
    trial.state.judged_iteration = counters_of(*report.result).iteration;
  }
}

}  // namespace

void apply(Trial& trial, const Fact& fact) {
  std::visit(Overloaded{
                 [&](const fact::Created& created) { trial = created.trial; },
                 [&](const fact::Moved& moved) { trial.state = moved.state; },
                 [&](const fact::Reconfigured& change) { trial.plan = change.plan; },
                 [&](const fact::Reported& report) { apply_report(trial, report); },
                 [&](const fact::Saved& saved) {
                   trial.state.resume = saved.checkpoint;
                   trial.state.checkpoints = saved.checkpoint.key.index + 1;
                 },
                 [&](const fact::Failed& failed) { trial.failure = failed.failure; },
                 [](const auto& /*about_something_else*/) {},
             },
             fact.what);
  if (!std::holds_alternative<fact::Discarded>(fact.what)) {
    trial.changed_at = fact.time;
  }
}

}  // namespace tunewright
