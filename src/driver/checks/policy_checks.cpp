#include "driver/checks/policy_checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "base/values.h"
#include "model/keys.h"
#include "schedule/bracket.h"

namespace tunewright {
namespace {

class SchedulerCheck {
 public:
  SchedulerCheck(const Map& definition, const Map& options, Findings& findings)
      : definition_(definition),
        options_(options),
        findings_(findings),
        name_(options["name"].as_string()),
        trials_(definition.number("total_trials").value_or(HUGE_VAL)) {}

  void run() {
    if (name_ == "async_hyperband") {
      check_asha();
    } else if (name_ == "promotion_asha") {
      require_trials(2);
      require_progress(option("grace_period"), "grace_period");
    } else if (name_ == "auto") {
      require_trials(2);
    } else if (name_ == "racing") {
      require_trials(2);
      require_progress(option("min_folds"), "min_folds");
    } else if (name_ == "hyperband" || name_ == "hb_bohb") {
      check_hyperband();
    } else if (name_ == "median_stopping_rule") {
      require_trials(std::max(1.0, option("min_samples_required")) + 1);
      require_progress(option("grace_period"), "grace_period");
    } else if (name_ == "pbt" || name_ == "pb2") {
      check_population();
    } else {
      return;
    }
    if (const Value& metric = options_["metric"]; metric.is_string()) {
      findings_.keys.push_back({metric.as_string(), "the scheduler's metric"});
      findings_.keys.push_back({time_attr(), "the scheduler's time_attr", metric.as_string()});
    }
  }

 private:
  [[nodiscard]] double option(std::string_view name) const {
    return options_.number(name).value_or(0);
  }
  [[nodiscard]] const std::string& time_attr() const { return options_["time_attr"].as_string(); }

  void warn(std::string_view text) {
    findings_.warnings.push_back(fmt::format("the scheduler '{}' {}", name_, text));
  }

  void require_trials(double count) {
    if (trials_ > 0 && trials_ < count) {
      warn(fmt::format("has no effect with fewer than {} trials, and this run has {}", count,
                       trials_));
    }
  }

  void require_progress(double threshold, std::string option_name) {
    findings_.progress.push_back(
        {time_attr(), threshold, fmt::format("the scheduler '{}'", name_), std::move(option_name)});
  }

  void check_asha() {
    const double grace = option("grace_period");
    const double max_t = option("max_t");
    if (grace >= max_t && option("stop_last_trials") != 0) {
      warn(fmt::format("stops no trial early, because grace_period equals max_t ({})", max_t));
      return;
    }
    const double last_first_rung =
        grace * std::pow(option("reduction_factor"), option("brackets") - 1);
    if (last_first_rung > max_t * (1 + 1e-9)) {
      warn(
          fmt::format("never compares the trials of its last bracket: with brackets={}, that "
                      "bracket's first rung is at {}, beyond max_t={}",
                      option("brackets"), last_first_rung, max_t));
    }
    require_trials(2);
    require_progress(grace, "grace_period");
  }

  // Fills one band with the run's trials, and finds the earliest cut that drops any of them.
  void check_hyperband() {
    const BandShape shape{option("max_t"), option("reduction_factor")};
    double earliest_cut = HUGE_VAL;
    double fewest_trials = HUGE_VAL;
    double admitted = 0;
    for (const std::int64_t type : shape.types(name_ == "hb_bohb")) {
      Bracket bracket(shape, type);
      const auto share = static_cast<double>(bracket.capacity());
      const double members = std::min(share, trials_ - admitted);
      while (bracket.cuts_left() > 0 && bracket.milestone() < shape.max_t) {
        const double milestone = bracket.milestone();
        bracket.advance();
        const auto kept = static_cast<double>(bracket.capacity());
        fewest_trials = kept < share ? std::min(fewest_trials, admitted + kept + 1) : fewest_trials;
        earliest_cut = kept < members ? std::min(earliest_cut, milestone) : earliest_cut;
      }
      admitted += share;
    }
    if (std::isinf(fewest_trials)) {
      warn(fmt::format("stops no trial early: max_t={} is too small for reduction_factor={}",
                       shape.max_t, shape.eta));
    } else if (std::isinf(earliest_cut)) {
      require_trials(fewest_trials);
    } else {
      require_progress(earliest_cut, "max_t");
    }
    if (definition_.number("source/batch").value_or(0) != 0) {
      warn("needs more live trials than one batch, so ConcurrencyLimiter's batch=True is ignored");
    }
  }

  void check_population() {
    const std::string rules_key = name_ == "pbt" ? "hyperparam_mutations" : "hyperparam_bounds";
    const Map& rules = options_[rules_key].as_map();
    if (rules.empty() && option("custom_explore_fn") == 0) {
      warn(
          "has neither hyperparam_mutations nor custom_explore_fn, so it copies configs without "
          "varying them");
    }
    const Value* space = definition_.find_flat("source/space");
    for (const Entry& rule : rules) {
      if (space != nullptr && space->is_map() && !space->as_map().contains(rule.key) &&
          space->as_map().find_flat(rule.key) != nullptr) {
        warn(
            fmt::format("adds a new key '{}' and leaves the nested one alone: nest {} as the "
                        "search space is nested",
                        rule.key, rules_key));
      }
    }
    if (option("quantile_fraction") == 0) {
      warn("replaces no trial, because quantile_fraction is 0");
    }
    if (trials_ > 1 && definition_.number("max_concurrent") == 1) {
      warn(
          "has no effect while one trial is live at a time, since there is none to copy; limit "
          "the run by its resources instead");
    }
    require_trials(2);
    const bool waits_for_burn_in = option("burn_in_period") > option("perturbation_interval");
    const char* first_review = waits_for_burn_in ? "burn_in_period" : "perturbation_interval";
    require_progress(option(first_review), first_review);
  }

  const Map& definition_;
  const Map& options_;
  Findings& findings_;
  std::string name_;
  double trials_;  // infinite if unknown
};

void check_trial_plateau(const Map& stopper, Findings& findings) {
  if (stopper.number("std") == 0) {
    findings.warnings.emplace_back(
        "the stopper 'trial_plateau' never stops a trial, because no deviation is below std=0");
  }
  if (!stopper["mode"].is_null() && stopper["metric_threshold"].is_null()) {
    findings.warnings.emplace_back(
        "the mode of the stopper 'trial_plateau' has no effect without a metric_threshold");
  }
  const bool waits_for_window = stopper.number("num_results") > stopper.number("grace_period");
  const char* option = waits_for_window ? "num_results" : "grace_period";
  findings.progress.push_back({std::string(keys::kIteration), stopper[option].as_double(),
                               "the stopper 'trial_plateau'", option});
}

void check_experiment_plateau(const Map& stopper, const std::vector<Objective>& objectives,
                              Findings& findings) {
  for (const Objective& objective : objectives) {
    if (stopper["metric"] == Value(objective.metric) &&
        stopper["mode"] != Value(to_string(objective.mode))) {
      findings.warnings.push_back(
          fmt::format("the stopper 'experiment_plateau' watches the worst values of '{}': it has "
                      "mode '{}', and the run has '{}'",
                      objective.metric, to_text(stopper["mode"]), to_string(objective.mode)));
    }
  }
}

}  // namespace

void check_scheduler(const Map& definition, Findings& findings) {
  const Map& scheduler = definition["scheduler"].as_map();
  const Value* base = scheduler.find("based_on");
  const Map& options = base != nullptr && base->is_map() ? base->as_map() : scheduler;
  // A user's own scheduler may describe itself in any way.
  if (options.contains("name") && options.contains("time_attr") && options.contains("metric")) {
    SchedulerCheck(definition, options, findings).run();
  }
}

void check_stopper(const Map& stopper, const std::vector<Objective>& objectives,
                   Findings& findings) {
  const std::string name = stopper.contains("name") ? to_text(stopper["name"]) : "";
  if (name == "combined") {
    const std::vector<Value>& parts = stopper["stoppers"].as_list().items;
    if (parts.empty()) {
      findings.warnings.emplace_back("the stopper 'combined' has no effect without stoppers");
    }
    for (const Value& part : parts) {
      check_stopper(part.as_map(), objectives, findings);
    }
  } else if (name == "trial_plateau" || name == "experiment_plateau") {
    findings.keys.push_back({stopper["metric"].as_string(), "the stopper's metric"});
    name == "trial_plateau" ? check_trial_plateau(stopper, findings)
                            : check_experiment_plateau(stopper, objectives, findings);
  }
}

}  // namespace tunewright
