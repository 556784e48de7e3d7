#include "schedule/no_improvement.h"

#include <algorithm>
#include <cmath>

#include "model/ranking.h"
#include "schedule/checks.h"
#include "schedule/state.h"
#include "tunewright/error.h"

namespace tunewright {

void NoImprovementStopper::Options::read(OptionReader& reader) {
  reader.read("patience", patience);
  reader.read("min_delta", min_delta);
  reader.read("metric", metric);
  if (const Value* name = reader.take("mode")) {
    mode = parse_mode(name->as_string());
  }
}

NoImprovementStopper::NoImprovementStopper(Options options)
    : options_(std::move(options)), keys_{options_.metric}, tracker_(options_.min_delta) {
  constexpr OptionCheck kCheck("NoImprovementStopper");
  kCheck(options_.patience >= 1, "patience", "at least 1", options_.patience);
  kCheck(options_.min_delta.value_or(0) >= 0, "min_delta", "at least 0",
         or_null(options_.min_delta));
}

void NoImprovementStopper::prepare(const std::vector<Objective>& objectives) {
  if (options_.metric.empty() && objectives.size() == 1) {
    options_.metric = objectives.front().metric;
  }
  const auto own = std::ranges::find(objectives, options_.metric, &Objective::metric);
  if (own != objectives.end() && options_.mode.value_or(own->mode) != own->mode) {
    throw InvalidArgument("the stopper 'no_improvement' has the opposite mode of the run");
  }
  if (own != objectives.end()) {
    options_.mode = own->mode;
  }
  if (options_.metric.empty() || !options_.mode) {
    throw InvalidArgument(
        "the stopper 'no_improvement' needs a metric and a mode, unless the run has one objective");
  }
  keys_ = {options_.metric};
}

void NoImprovementStopper::serve(const std::vector<std::string>& result_constraints) {
  constraints_ = ResultConstraints(result_constraints);
  keys_ = constraints_.metrics();
  keys_.push_back(options_.metric);
}

bool NoImprovementStopper::should_stop(TrialId trial, const Map& result) {
  for (const std::string& key : keys_) {
    if (const std::optional<double> value = result.number(key)) {
      latest_[trial].set(key, *value);
    }
  }
  return false;
}

bool NoImprovementStopper::has_ended_search() const {
  return tracker_.trials_since_improvement() >= options_.patience;
}

void NoImprovementStopper::forget(TrialId trial) {
  const auto ended = latest_.extract(trial);
  if (const auto value = ended ? ended.mapped().number(options_.metric) : std::nullopt) {
    tracker_.add(constraints_.are_met_by(ended.mapped()) ? -score_of(*value, *options_.mode) : NAN);
  }
}

Map NoImprovementStopper::settings() const {
  return {{"name", "no_improvement"},
          {"min_delta", or_null(options_.min_delta)},
          {"metric", options_.metric},
          {"mode", options_.mode ? Value(to_string(*options_.mode)) : Value()}};
}

Map NoImprovementStopper::describe() const {
  Map description = settings();
  description.set("patience", options_.patience);
  return description;
}

Value NoImprovementStopper::save() const {
  List live;
  for (const auto& [trial, values] : latest_) {
    live.items.emplace_back(List{{trial, values}});
  }
  return wrap_state(settings(), {{"tracker", tracker_.save()}, {"live", std::move(live)}});
}

bool NoImprovementStopper::load(const Value& state) {
  const Map* saved = unwrap_state(state, settings());
  if (saved == nullptr) {
    return false;
  }
  tracker_.load(saved->at("tracker").as_map());
  latest_.clear();
  for (const Value& live : saved->at("live").as_list().items) {
    latest_[live.as_list().items.at(0).as_int()] = live.as_list().items.at(1).as_map();
  }
  return true;
}

}  // namespace tunewright
