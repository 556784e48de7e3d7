#include "schedule/pb2.h"

#include <algorithm>
#include <cmath>

#include "base/values.h"
#include "schedule/checks.h"
#include "schedule/state.h"

namespace tunewright {
namespace {

constexpr OptionCheck kPb2Check("PB2");

bool is_finite_number(const Value& value) {
  return (value.is_int() || value.is_float()) && std::isfinite(value.as_double());
}

bool is_range(const Value& value) {
  if (!value.is_list()) {
    return false;
  }
  const std::vector<Value>& ends = value.as_list().items;
  return ends.size() == 2 && std::ranges::all_of(ends, is_finite_number) &&
         ends[0].as_double() <= ends[1].as_double() &&
         std::isfinite(ends[1].as_double() - ends[0].as_double());
}

// Visits the config's value under each bounded key, in order. An absent one is added as null.
void for_each_bounded(const Map& bounds, Map& config, const std::function<void(Value&)>& visit) {
  for (const Entry& bound : bounds) {
    if (!config.contains(bound.key)) {
      config.append({bound.key, nullptr, bound.typed_key});
    }
    Value& value = *config.find(bound.key);
    if (!bound.value.is_map()) {
      visit(value);
      continue;
    }
    if (value.is_null()) {
      value = Map();
    }
    kPb2Check(value.is_map(), "the config's " + bound.key, "a map, as its bounds are", value);
    for_each_bounded(bound.value.as_map(), value.as_map(), visit);
  }
}

// The value nearest to `number` within [low, high] that has the type of `old`.
Value nearest_of_type(const Value& old, double number, double low, double high) {
  const double whole = std::min(std::max(std::round(number), std::ceil(low)), std::floor(high));
  return old.is_int() && whole >= low && std::abs(whole) < 0x1p63
             ? Value(static_cast<std::int64_t>(whole))
             : Value(number);
}

}  // namespace

void Pb2::Options::read(OptionReader& reader) {
  population.read(reader);
  if (const Value* given = reader.take("hyperparam_bounds")) {
    kPb2Check(given->is_map(), "hyperparam_bounds", "a map", *given);
    bounds = given->as_map();
  }
  read_explore_function(reader, custom_explore_fn);
}

Pb2::Pb2(Options options)
    : PopulationScheduler("pb2", std::move(options.population)),
      bounds_(std::move(options.bounds)),
      custom_explore_fn_(std::move(options.custom_explore_fn)) {
  for_each_flat(bounds_, [&](std::string_view path, const Value& ends) {
    kPb2Check(is_range(ends), "hyperparam_bounds of '" + std::string(path) + "'",
              "[low, high], finite and with low <= high", ends);
    const std::vector<Value>& items = ends.as_list().items;
    ranges_.push_back({std::string(path), items[0].as_double(), items[1].as_double()});
  });
  kPb2Check(!ranges_.empty(), "hyperparam_bounds", "a map from each key to its [low, high]",
            bounds_);
}

void Pb2::fill(Map& config, Rng& rng) {
  auto range = ranges_.begin();
  for_each_bounded(bounds_, config, [&](Value& value) {
    if (value.is_null()) {
      value = rng.uniform(range->low, range->high);
    }
    kPb2Check(is_finite_number(value), "the config's " + range->path, "a number", value);
    ++range;
  });
}

std::vector<double> Pb2::hyperparameters_of(const Map& config) const {
  std::vector<double> scaled;
  for (const auto& [path, low, high] : ranges_) {
    const Value* value = config.find_flat(path);
    if (value == nullptr || !is_finite_number(*value)) {
      return {};
    }
    scaled.push_back(high > low ? std::clamp((value->as_double() - low) / (high - low), 0.0, 1.0)
                                : 0);
  }
  return scaled;
}

void Pb2::observe(TrialId trial, const TimedScore& scored, const Map& config) {
  MemberHistory& history = histories_[trial];
  std::vector<double> hyperparameters = hyperparameters_of(config);
  const double gain = (scored.score - history.latest.score) / (scored.time - history.latest.time);
  if (!hyperparameters.empty() && hyperparameters == history.hyperparameters &&
      scored.time > history.latest.time && std::isfinite(scored.time) && std::isfinite(gain)) {
    history.sampled = {scored.time, history.latest.score};
    model_.add({*history.sampled, hyperparameters, gain});
  }
  history.latest = {scored.time, scored.score};
  history.hyperparameters = std::move(hyperparameters);
}

Map Pb2::explore(const Member& trial, const Member& donor, const Map& donor_config, Rng& rng) {
  Map config = donor_config;
  if (const std::optional<GainModel::Context> context = histories_[donor.trial].sampled) {
    Rng own(rng(), 0);
    const std::vector<double> proposed = model_.propose(*context, own);
    std::size_t axis = 0;
    for_each_bounded(bounds_, config, [&](Value& value) {
      const Range& range = ranges_[axis];
      value = nearest_of_type(value, std::lerp(range.low, range.high, proposed[axis]), range.low,
                              range.high);
      ++axis;
    });
  }
  if (custom_explore_fn_) {
    config = custom_explore_fn_(std::move(config));
  }
  MemberHistory& history = histories_[trial.trial];
  history.latest = {donor.progress, donor.score.value_or(NAN)};
  history.hyperparameters = hyperparameters_of(config);
  return config;
}

std::vector<std::string> Pb2::explored_keys() const {
  std::vector<std::string> keys;
  for (const Entry& bound : bounds_) {
    keys.push_back(bound.key);
  }
  return keys;
}

Map Pb2::other_options() const {
  return {{"hyperparam_bounds", bounds_},
          {"custom_explore_fn", static_cast<bool>(custom_explore_fn_)}};
}

Value Pb2::save_model() const {
  NumberWriter writer;
  for (const TrialId trial : sorted_trials(histories_)) {
    const MemberHistory& history = histories_.at(trial);
    const GainModel::Context sampled = history.sampled.value_or(GainModel::Context());
    writer.write(trial, history.latest.time, history.latest.score);
    writer.write_all(history.hyperparameters);
    writer.write(sampled.time, sampled.score, history.sampled.has_value());
  }
  return Map{{"bounds", bounds_}, {"tracks", writer.packed()}, {"gains", model_.save()}};
}

void Pb2::load_model(const Value& state) {
  histories_.clear();
  model_ = {};
  // Samples are scaled by the bounds, and in their order.
  if (state.is_null() || to_text(state.as_map()["bounds"]) != to_text(bounds_)) {
    return;
  }
  for (NumberReader reader(state.as_map()["tracks"]); !reader.done();) {
    MemberHistory& history = histories_[reader.integer()];
    history = {{reader.number(), reader.number()}, reader.all(), std::nullopt};
    if (const GainModel::Context sampled{reader.number(), reader.number()}; reader.flag()) {
      history.sampled = sampled;
    }
  }
  model_ = GainModel::load(state.as_map()["gains"]);
}

}  // namespace tunewright
