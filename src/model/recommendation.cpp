#include "model/recommendation.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

namespace tunewright {
namespace {

using Bounds = Recommendation::Interval;

constexpr double kTail = 0.025;
// A config's own scatter is blended with the pooled noise, which counts as so many more runs.
constexpr double kPooledWeight = 4;
// A config that was found after the latest rerun must lead by so many deviations of the noise.
constexpr double kNewcomersLead = 3;

const ConfigRuns* best_by_mean(const Evidence& evidence, const auto& is_candidate) {
  const ConfigRuns* best = nullptr;
  for (const ConfigRuns& config : evidence.configs()) {
    if (config.is_eligible() && is_candidate(config) &&
        (best == nullptr || config.all.mean < best->all.mean)) {
      best = &config;
    }
  }
  return best;
}

const ConfigRuns* pick_winner(const Evidence& evidence) {
  const Measurement* latest = evidence.latest_rerun();
  const std::vector<Belief> beliefs =
      latest != nullptr ? evidence.posteriors(latest->rerun->priors) : std::vector<Belief>();
  if (beliefs.empty()) {
    return best_by_mean(evidence, [](const ConfigRuns& /*config*/) { return true; });
  }
  // A config that was never rerun wins only with a clear lead over those that were.
  const auto rerun = std::ranges::find_if(beliefs, [&](const Belief& belief) {
    return evidence.config_of(belief.trial)->reruns.count > 0;
  });
  const bool is_close = rerun != beliefs.end() &&
                        rerun->mean - beliefs.front().mean < std::sqrt(beliefs.front().variance);
  const Belief& leader = is_close ? *rerun : beliefs.front();
  const ConfigRuns* newcomer = best_by_mean(evidence, [&](const ConfigRuns& config) {
    return config.is_complete &&
           std::ranges::count(latest->rerun->priors, config.first, &Belief::trial) == 0;
  });
  const double lead = kNewcomersLead * std::sqrt(evidence.noise().variance);
  return newcomer != nullptr && newcomer->all.mean < leader.mean - lead
             ? newcomer
             : evidence.config_of(leader.trial);
}

// A mean loss, and what its interval needs.
struct Estimate {
  double mean = 0;
  double variance = 0;  // of the mean
  double freedom = 0;
  double rivals = 1;  // it was picked as the best of so many

  // The side of higher losses is wider, by Bonferroni's bound for having picked the best.
  [[nodiscard]] Bounds interval() const {
    if (freedom == 0) {
      return {-HUGE_VAL, HUGE_VAL};
    }
    const auto reach = [&](double tail) {
      return std::sqrt(variance) *
             boost::math::quantile(boost::math::complement(boost::math::students_t(freedom), tail));
    };
    return {mean - reach(kTail), mean + reach(kTail / rivals)};
  }
};

Estimate estimate_from(const Moments& sample, const ConfigRuns& config, const Noise& noise) {
  const double own_freedom = config.all.count - 1;
  const double weight = std::clamp(noise.freedom - own_freedom, 0.0, kPooledWeight);
  const double blended =
      (config.all.squares + (weight * noise.variance)) / std::max(own_freedom + weight, 1.0);
  // A winner's runs may agree by luck, so its scatter never counts as less than the pool's.
  return {sample.mean, std::max(blended, noise.variance) / sample.count, noise.freedom};
}

Estimate estimate_winner(const Evidence& evidence, const ConfigRuns& winner) {
  const bool has_reruns = winner.reruns.count > 0;
  Estimate estimate =
      estimate_from(has_reruns ? winner.reruns : winner.all, winner, evidence.noise());
  estimate.rivals =
      static_cast<double>(std::ranges::count_if(evidence.configs(), [&](const ConfigRuns& config) {
        return !has_reruns || config.reruns.count > 0;
      }));
  return estimate;
}

void add_gain(Recommendation& recommendation, const Evidence& evidence, const ConfigRuns& winner,
              const Estimate& estimate) {
  const ConfigRuns* defaults = evidence.defaults();
  if (defaults == nullptr) {
    return;
  }
  recommendation.gain = 0;
  recommendation.gain_interval = Bounds();
  if (defaults != &winner) {
    const Estimate baseline = estimate_from(defaults->all, *defaults, evidence.noise());
    Estimate excess = estimate;
    excess.mean -= baseline.mean;
    excess.variance += baseline.variance;
    const auto [low, high] = excess.interval();
    recommendation.gain = 0 - excess.mean;
    recommendation.gain_interval = {0 - high, 0 - low};
    recommendation.beats_defaults = high < 0;
  }
}

std::string describe_value(const Recommendation& each, const std::string& metric, Noise noise) {
  const std::string value = fmt::format("{}={:.5g}", metric, each.value);
  if (noise.freedom == 0) {
    return value + " in one run, which may have been lucky.";
  }
  if (noise.variance == 0) {
    return value + ". Repeated runs gave identical values.";
  }
  return fmt::format("{} (95% interval {:.5g} to {:.5g}; {} {}).", value, each.interval.low,
                     each.interval.high, each.runs, each.runs == 1 ? "run" : "runs");
}

std::string describe_gain(const Recommendation& each, const ConfigRuns& winner,
                          const Evidence& evidence) {
  if (!each.gain) {
    return "";
  }
  if (winner.is_defaults) {
    return " No config was found to beat the defaults.";
  }
  if (!evidence.defaults()->is_eligible()) {
    return fmt::format(
        " Its gain is {:.3g} over the defaults, which diverge or break a constraint.", *each.gain);
  }
  if (evidence.noise().freedom == 0) {
    return fmt::format(
        " Its gain of {:.3g} over the defaults may be noise, which only reruns show.", *each.gain);
  }
  const auto [low, high] = each.gain_interval.value();
  const std::string range = low == high ? "" : fmt::format(" ({:.3g} to {:.3g})", low, high);
  return each.beats_defaults
             ? fmt::format(" It beats the defaults by {:.3g}{}.", *each.gain, range)
             : fmt::format(" Its gain of {:.3g} over the defaults is within the noise{}.",
                           *each.gain, range);
}

}  // namespace

Measurement measure(const RankingRules& rules, const Trial& trial, bool is_complete) {
  const Objective& objective = rules.objectives.front();
  Measurement measurement = Measurement::of(trial.number, trial.plan.varied, trial.plan.memo);
  if (const std::optional<double> value = trial.latest(objective.metric);
      value && trial.state.status != Status::kError) {
    measurement.loss = -score_of(*value, objective.mode);
  }
  measurement.is_complete = is_complete;
  measurement.is_feasible = rules.constraints.are_met_by(trial);
  return measurement;
}

std::optional<Winner> recommend(std::vector<Measurement> measurements, const Objective& objective) {
  std::ranges::sort(measurements, {}, &Measurement::trial);
  const Evidence evidence(measurements);
  const ConfigRuns* winner = pick_winner(evidence);
  if (winner == nullptr) {
    return std::nullopt;
  }
  const Estimate estimate = estimate_winner(evidence, *winner);
  const auto [low, high] = estimate.interval();
  const bool is_loss = objective.mode == Mode::kMin;
  Recommendation recommendation{.trial = winner->trials.front(),
                                .value = is_loss ? estimate.mean : 0 - estimate.mean,
                                .interval = is_loss ? Bounds{low, high} : Bounds{0 - high, 0 - low},
                                .runs = static_cast<std::int64_t>(winner->all.count)};
  add_gain(recommendation, evidence, *winner, estimate);
  recommendation.summary = describe_value(recommendation, objective.metric, evidence.noise()) +
                           describe_gain(recommendation, *winner, evidence);
  return Winner{std::move(recommendation), winner->trials};
}

}  // namespace tunewright
