#include "schedule/scoring_scheduler.h"

#include <fmt/core.h>

#include <cmath>

#include "base/values.h"
#include "model/keys.h"
#include "schedule/state.h"
#include "tunewright/error.h"

namespace tunewright {

void Yardstick::read(OptionReader& reader) {
  reader.read("time_attr", time_attr);
  reader.read("metric", metric);
  mode = read_mode(reader);
}

std::optional<Mode> read_mode(OptionReader& reader) {
  std::optional<std::string> text;
  reader.read("mode", text);
  return text ? std::optional(parse_mode(*text)) : std::nullopt;
}

ScoringScheduler::ScoringScheduler(std::string name, Yardstick yardstick)
    : name_(std::move(name)), given_(std::move(yardstick)), yardstick_(given_) {}

void ScoringScheduler::prepare(const std::optional<Objective>& objective, std::uint64_t seed) {
  yardstick_ = given_;
  if (objective) {
    const Objective own{given_.metric.value_or(objective->metric),
                        given_.mode.value_or(objective->mode)};
    if (own != *objective) {
      throw InvalidArgument(fmt::format(
          "the scheduler has metric='{}' and mode='{}', but the experiment has metric='{}' and "
          "mode='{}'; set them in one place",
          own.metric, to_string(own.mode), objective->metric, to_string(objective->mode)));
    }
    yardstick_.metric = own.metric;
    yardstick_.mode = own.mode;
  } else if (given_.mode && !given_.metric) {
    yardstick_.metric = keys::kBareMetric;
  }
  require_objective();
  restart(seed);
}

void ScoringScheduler::require_objective() const {
  if (!yardstick_.metric || !yardstick_.mode) {
    throw InvalidArgument(
        fmt::format("the scheduler '{}' needs a metric and a mode ('min' or 'max'); give them to "
                    "the scheduler or to the experiment",
                    name_));
  }
}

std::optional<TimedScore> ScoringScheduler::read(const Map& result) const {
  require_objective();
  const std::optional<double> time = result.number(yardstick_.time_attr);
  const std::optional<double> value = result.number(*yardstick_.metric);
  if (!time || !value || std::isnan(*time)) {
    return std::nullopt;
  }
  return TimedScore{*time, score_of(*value, *yardstick_.mode)};
}

Map ScoringScheduler::settings() const {
  Map settings{{"name", name_},
               {"time_attr", yardstick_.time_attr},
               {"metric", or_null(yardstick_.metric)},
               {"mode", yardstick_.mode ? Value(to_string(*yardstick_.mode)) : Value()}};
  deep_merge(settings, rules());
  return settings;
}

Map ScoringScheduler::describe() const {
  Map description = settings();
  deep_merge(description, details());
  return description;
}

Value ScoringScheduler::save() const { return seal_state(settings(), save_state()); }

bool ScoringScheduler::load(const Value& state) {
  const Map* inner = open_state(state, settings());
  if (inner == nullptr) {
    return false;
  }
  restart(0);
  load_state(*inner);
  return true;
}

std::size_t count_waiting(const TrialView& view) {
  return view.count(Status::kPending) + view.count(Status::kPaused);
}

}  // namespace tunewright
