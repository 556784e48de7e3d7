#include "schedule/stoppers.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "schedule/checks.h"
#include "schedule/scoring_scheduler.h"
#include "schedule/state.h"

namespace tunewright {
namespace {

// The population deviation; NaN if a value is not finite. Measured from the first value, so that
// equal values give exactly zero.
double deviation(std::span<const double> values) {
  const auto count = static_cast<double>(values.size());
  double mean = 0;
  for (const double value : values) {
    mean += (value - values.front()) / count;
  }
  double variance = 0;
  for (const double value : values) {
    variance += std::pow(value - values.front() - mean, 2) / count;
  }
  return std::sqrt(variance);
}

Value wrap_numbers(Map settings, const NumberWriter& writer) {
  return wrap_state(std::move(settings), {{"numbers", writer.packed()}});
}

std::optional<NumberReader> unwrap_numbers(const Value& state, const Map& settings) {
  const Map* inner = unwrap_state(state, settings);
  return inner == nullptr ? std::nullopt : std::optional(NumberReader(inner->at("numbers")));
}

}  // namespace

MaximumIterationStopper::MaximumIterationStopper(std::int64_t max_iter) : max_iter_(max_iter) {
  OptionCheck{"MaximumIterationStopper"}(max_iter >= 1, "max_iter", "at least 1", max_iter);
}

bool MaximumIterationStopper::should_stop(TrialId trial, const Map& /*result*/) {
  return ++counts_[trial] >= max_iter_;
}

Value MaximumIterationStopper::save() const {
  NumberWriter writer;
  for (const TrialId trial : sorted_trials(counts_)) {
    writer.write(trial, counts_.at(trial));
  }
  return wrap_numbers({{"name", "maximum_iteration"}}, writer);
}

bool MaximumIterationStopper::load(const Value& state) {
  std::optional<NumberReader> reader = unwrap_numbers(state, {{"name", "maximum_iteration"}});
  if (!reader) {
    return false;
  }
  counts_.clear();
  while (!reader->done()) {
    const TrialId trial = reader->integer();
    counts_[trial] = reader->integer();
  }
  return true;
}

TimeoutStopper::TimeoutStopper(double timeout_s) : timeout_s_(timeout_s) {
  OptionCheck{"TimeoutStopper"}(timeout_s >= 0, "timeout", "at least 0 seconds", timeout_s);
}

void TrialPlateauStopper::Options::read(OptionReader& reader) {
  reader.read("metric", metric);
  reader.read("std", std);
  reader.read("num_results", num_results);
  reader.read("grace_period", grace_period);
  reader.read("metric_threshold", metric_threshold);
  mode = read_mode(reader);
}

TrialPlateauStopper::TrialPlateauStopper(Options options) : options_(std::move(options)) {
  constexpr OptionCheck kCheck("TrialPlateauStopper");
  kCheck(!options_.metric.empty(), "metric", "a result key", Value());
  kCheck(options_.std >= 0, "std", "at least 0", options_.std);
  kCheck(options_.num_results >= 1, "num_results", "at least 1", options_.num_results);
  kCheck(options_.grace_period >= 0, "grace_period", "at least 0", options_.grace_period);
  kCheck(options_.mode || !options_.metric_threshold, "mode",
         "'min' or 'max' where there is a metric_threshold", Value());
}

bool TrialPlateauStopper::should_stop(TrialId trial, const Map& result) {
  const std::optional<double> value = result.number(options_.metric);
  if (!value) {
    return false;
  }
  auto& [count, window] = histories_[trial];
  ++count;
  if (std::ssize(window) == options_.num_results) {
    window.erase(window.begin());
  }
  window.push_back(*value);
  if (count < options_.grace_period || std::ssize(window) < options_.num_results) {
    return false;
  }
  if (options_.metric_threshold &&
      score_of(*value, *options_.mode) < score_of(*options_.metric_threshold, *options_.mode)) {
    return false;
  }
  return deviation(window) < options_.std;
}

Map TrialPlateauStopper::describe() const {
  return {{"name", "trial_plateau"},
          {"metric", options_.metric},
          {"std", options_.std},
          {"num_results", options_.num_results},
          {"grace_period", options_.grace_period},
          {"metric_threshold", or_null(options_.metric_threshold)},
          {"mode", options_.mode ? Value(to_string(*options_.mode)) : Value()}};
}

Map TrialPlateauStopper::settings() const {
  return {{"name", "trial_plateau"}, {"metric", options_.metric}, {"window", options_.num_results}};
}

Value TrialPlateauStopper::save() const {
  NumberWriter writer;
  for (const TrialId trial : sorted_trials(histories_)) {
    writer.write(trial, histories_.at(trial).count);
    writer.write_all(histories_.at(trial).window);
  }
  return wrap_numbers(settings(), writer);
}

bool TrialPlateauStopper::load(const Value& state) {
  std::optional<NumberReader> reader = unwrap_numbers(state, settings());
  if (!reader) {
    return false;
  }
  histories_.clear();
  while (!reader->done()) {
    const TrialId trial = reader->integer();
    histories_[trial] = {reader->integer(), reader->all()};
  }
  return true;
}

void ExperimentPlateauStopper::Options::read(OptionReader& reader) {
  reader.read("metric", metric);
  reader.read("std", std);
  reader.read("top", top);
  mode = read_mode(reader);
  reader.read("patience", patience);
}

ExperimentPlateauStopper::ExperimentPlateauStopper(Options options)
    : options_(std::move(options)), mode_(options_.mode) {
  constexpr OptionCheck kCheck("ExperimentPlateauStopper");
  kCheck(!options_.metric.empty(), "metric", "a result key", Value());
  kCheck(options_.std >= 0, "std", "at least 0", options_.std);
  kCheck(options_.top >= 2, "top", "at least 2", options_.top);
  kCheck(options_.patience >= 0, "patience", "at least 0", options_.patience);
}

void ExperimentPlateauStopper::prepare(const std::vector<Objective>& objectives) {
  const auto own = std::ranges::find(objectives, options_.metric, &Objective::metric);
  mode_ = options_.mode.value_or(own == objectives.end() ? Mode::kMin : own->mode);
}

bool ExperimentPlateauStopper::should_stop(TrialId /*trial*/, const Map& result) {
  const std::optional<double> value = result.number(options_.metric);
  if (value && !std::isnan(*value)) {
    const double score = score_of(*value, mode_.value_or(Mode::kMin));
    best_.insert(std::upper_bound(best_.begin(), best_.end(), score, std::greater()), score);
    if (std::ssize(best_) > options_.top) {
      best_.pop_back();
    }
    const bool is_flat = std::ssize(best_) == options_.top && deviation(best_) <= options_.std;
    streak_ = is_flat ? streak_ + 1 : 0;
  }
  return should_stop_all(0);
}

bool ExperimentPlateauStopper::should_stop_all(double /*elapsed_s*/) {
  return has_plateaued() && streak_ >= options_.patience;
}

Map ExperimentPlateauStopper::describe() const { return settings(mode_.value_or(Mode::kMin)); }

Map ExperimentPlateauStopper::settings(Mode mode) const {
  return {{"name", "experiment_plateau"},
          {"metric", options_.metric},
          {"std", options_.std},
          {"top", options_.top},
          {"mode", to_string(mode)}};
}

Value ExperimentPlateauStopper::save() const {
  NumberWriter writer;
  writer.write(streak_);
  writer.write_all(best_);
  return wrap_numbers(describe(), writer);
}

bool ExperimentPlateauStopper::load(const Value& state) {
  for (const Mode mode : {Mode::kMin, Mode::kMax}) {
    std::optional<NumberReader> reader = unwrap_numbers(state, settings(mode));
    if (reader && mode_.value_or(mode) == mode) {
      mode_ = mode;
      streak_ = reader->integer();
      best_ = reader->all();
      return true;
    }
  }
  return false;
}

std::vector<std::shared_ptr<Stopper>> CombinedStopper::parts_of(
    const std::shared_ptr<Stopper>& stopper) {
  std::vector<std::shared_ptr<Stopper>> all;
  if (const auto* combined = dynamic_cast<const CombinedStopper*>(stopper.get())) {
    for (const auto& part : combined->parts_) {
      std::ranges::copy(parts_of(part), std::back_inserter(all));
    }
  } else if (stopper) {
    all.push_back(stopper);
  }
  return all;
}

void CombinedStopper::serve(const std::vector<std::string>& result_constraints) {
  for (const auto& part : parts_) {
    part->serve(result_constraints);
  }
}

bool CombinedStopper::has_ended_search() const {
  return std::ranges::any_of(parts_, &Stopper::has_ended_search);
}

void CombinedStopper::prepare(const std::vector<Objective>& objectives) {
  for (const auto& part : parts_) {
    part->prepare(objectives);
  }
}

Map CombinedStopper::describe() const {
  List descriptions;
  for (const auto& part : parts_) {
    descriptions.items.emplace_back(part->describe());
  }
  return {{"name", "combined"}, {"stoppers", std::move(descriptions)}};
}

bool CombinedStopper::should_stop(TrialId trial, const Map& result) {
  bool stop = false;
  for (const auto& part : parts_) {
    stop = part->should_stop(trial, result) || stop;
  }
  return stop;
}

bool CombinedStopper::should_stop_all(double elapsed_s) {
  return std::any_of(parts_.begin(), parts_.end(),
                     [elapsed_s](const auto& part) { return part->should_stop_all(elapsed_s); });
}

void CombinedStopper::forget(TrialId trial) {
  for (const auto& part : parts_) {
    part->forget(trial);
  }
}

Value CombinedStopper::save() const {
  List states;
  for (const auto& part : parts_) {
    states.items.push_back(part->save());
  }
  return states;
}

bool CombinedStopper::load(const Value& state) {
  if (!state.is_list() || state.as_list().items.size() != parts_.size()) {
    return false;
  }
  const Value before = save();
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (!parts_[i]->load(state.as_list().items[i])) {
      while (i-- > 0) {
        parts_[i]->load(before.as_list().items[i]);
      }
      return false;
    }
  }
  return true;
}

}  // namespace tunewright
