#include "schedule/scoring_scheduler.h"

#include <fmt/format.h>

#include <cmath>

#include "base/values.h"
#include "model/keys.h"
#include "schedule/state.h"
#include "tunewright/error.h"

namespace tunewright {

void ScoreOptions::read(OptionReader& reader) {
  reader.read("time_attr", time_attr);
  reader.read("metric", metric);
  mode = read_mode(reader);
}

std::optional<Mode> read_mode(OptionReader& reader) {
  std::optional<std::string> text;
  reader.read("mode", text);
  return text ? std::optional(parse_mode(*text)) : std::nullopt;
}

ScoringScheduler::ScoringScheduler(std::string name, ScoreOptions scoring)
    : name_(std::move(name)), given_(std::move(scoring)), scoring_(given_) {}

void ScoringScheduler::prepare(const std::optional<Objective>& objective, std::uint64_t seed) {
  scoring_ = given_;
  if (objective) {
    const Objective own{given_.metric.value_or(objective->metric),
                        given_.mode.value_or(objective->mode)};
    if (own != *objective) {
      throw InvalidArgument(fmt::format(
          "the scheduler has metric='{}' and mode='{}', but the experiment has metric='{}' and "
          "mode='{}'; set them in one place",
          own.metric, to_string(own.mode), objective->metric, to_string(objective->mode)));
    }
    scoring_.metric = own.metric;
    scoring_.mode = own.mode;
  } else if (given_.mode && !given_.metric) {
    scoring_.metric = keys::kBareMetric;
  }
  require_objective();
  reset(seed);
}

void ScoringScheduler::require_objective() const {
  if (!scoring_.metric || !scoring_.mode) {
    throw InvalidArgument(
        fmt::format("the scheduler '{}' needs a metric and a mode ('min' or 'max'); give them to "
                    "the scheduler or to the experiment",
                    name_));
  }
}

std::optional<TimedScore> ScoringScheduler::read(const Map& result) const {
  require_objective();
  const std::optional<double> time = result.number(scoring_.time_attr);
  const std::optional<double> value = result.number(*scoring_.metric);
  if (!time || !value || std::isnan(*time)) {
    return std::nullopt;
  }
  return TimedScore{*time, score_of(*value, *scoring_.mode)};
}

Map ScoringScheduler::settings() const {
  Map settings{{"name", name_},
               {"time_attr", scoring_.time_attr},
               {"metric", or_null(scoring_.metric)},
               {"mode", scoring_.mode ? Value(to_string(*scoring_.mode)) : Value()}};
  deep_merge(settings, state_options());
  return settings;
}

Map ScoringScheduler::describe() const {
  Map description = settings();
  deep_merge(description, other_options());
  return description;
}

Value ScoringScheduler::save() const { return wrap_state(settings(), save_state()); }

bool ScoringScheduler::load(const Value& state) {
  const Map* inner = unwrap_state(state, settings());
  if (inner == nullptr) {
    return false;
  }
  reset(0);
  load_state(*inner);
  return true;
}

std::size_t count_waiting(const TrialView& view) {
  return view.count(Status::kPending) + view.count(Status::kPaused);
}

}  // namespace tunewright
