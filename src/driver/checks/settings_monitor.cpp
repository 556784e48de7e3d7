#include "driver/checks/settings_monitor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <iterator>
#include <vector>

#include "base/values.h"
#include "driver/checks/policy_checks.h"
#include "driver/checks/search_checks.h"
#include "model/keys.h"

namespace tunewright {
namespace {

// A key may be reported only now and then, so its absence from a few results proves nothing.
constexpr std::int64_t kPatienceInReports = 100;
// Trials differ in length, so one short trial does not show that none will be long enough.
constexpr std::int64_t kPatienceInTrials = 10;
constexpr std::int64_t kAlikeFailures = 10;

std::string id_of(const RequiredKey& required) { return required.key + " " + required.along_with; }
std::string id_of(const RequiredProgress& required) { return required.policy; }

std::vector<std::string> reported_keys(const Trial& trial) {
  std::vector<std::string> names;
  const auto add = [&](std::string_view key, const Value& value) {
    if (!keys::is_automatic(key) && value.number()) {
      names.emplace_back(key);
    }
  };
  for_each_flat(*trial.last_result, add);
  for_each_flat(trial.earlier_values, add);
  return names;
}

// Stricter than nearest_spelling, for which "loss" may stand for "cost".
bool is_misspelt(std::string_view key, const std::vector<std::string>& reported) {
  const auto sorted_letters = [](std::string_view text) {
    std::string letters;
    for (const unsigned char letter : text) {
      if (std::isalnum(letter) != 0) {
        letters += static_cast<char>(std::tolower(letter));
      }
    }
    std::ranges::sort(letters);
    return letters;
  };
  const std::string wanted = sorted_letters(key);
  const std::string nearest = sorted_letters(nearest_spelling(key, reported));
  return !nearest.empty() &&
         (std::ranges::includes(wanted, nearest) || std::ranges::includes(nearest, wanted));
}

}  // namespace

void SettingsMonitor::on_defined(const Map& definition) {
  for (const Objective& objective : options_.objectives) {
    open_.keys.push_back({objective.metric, "the metric"});
  }
  std::ranges::copy(options_.findings.keys, std::back_inserter(open_.keys));
  open_.warnings = options_.findings.warnings;
  check_search(definition, open_);
  check_scheduler(definition, open_);
  if (options_.stopper) {
    check_stopper(options_.stopper->describe(), options_.objectives, open_);
  }
  watches_buffering_ =
      options_.reads_printed_reports &&
      (!open_.progress.empty() || options_.stopper || !definition["stop"].as_map().empty());
}

void SettingsMonitor::on_begin(const Controller& controller) {
  controller_ = &controller;
  std::set<std::string> skipped = closed_;
  const auto is_skipped = [&](const auto& required) {
    return !skipped.insert(id_of(required)).second;
  };
  std::erase_if(open_.keys, is_skipped);
  std::erase_if(open_.progress, is_skipped);
  std::ranges::for_each(open_.warnings, options_.warn);
}

template <typename Requirement>
void SettingsMonitor::close_if(std::vector<Requirement>& requirements, const auto& is_done) {
  std::erase_if(requirements, [&](const Requirement& required) {
    const bool is_closed = is_done(required);
    if (is_closed) {
      closed_.insert(id_of(required));
    }
    return is_closed;
  });
}

void SettingsMonitor::close_met(const Map& result) {
  close_if(open_.keys, [&](const RequiredKey& required) {
    return result.number(required.key) &&
           (required.along_with.empty() || result.number(required.along_with));
  });
  // A decision on a trial's only result comes too late to change anything.
  close_if(open_.progress, [&](const RequiredProgress& required) {
    return result.number(required.key) > required.threshold && result.number(keys::kIteration) > 1;
  });
}

void SettingsMonitor::on_trial_event(TrialEvent::Kind kind, const Trial& trial) {
  if (kind == TrialEvent::Kind::kReported) {
    on_report(trial);
  } else if (kind == TrialEvent::Kind::kFinished) {
    on_finished(trial);
  } else if (kind == TrialEvent::Kind::kRetrying && !controller_->settings().max_failures) {
    count_failure(trial);  // without a limit on retries, no trial ever fails for good
  }
}

void SettingsMonitor::on_report(const Trial& trial) {
  const Map& result = *trial.last_result;
  if (++reports_ == 1) {
    check_stop_conditions(trial);
  }
  close_met(result);
  close_if(open_.keys, [&](const RequiredKey& required) {
    const bool is_missing =
        !required.along_with.empty()
            ? result.number(required.along_with).has_value()
            : reports_ == kPatienceInReports ||
                  (reports_ == 1 && is_misspelt(required.key, reported_keys(trial)));
    if (is_missing) {
      warn_of_missing_key(required, trial);
    }
    return is_missing;
  });
  if (watches_buffering_) {
    first_report_s_.try_emplace(trial.number, result.number(keys::kTimeTotal).value_or(0));
  }
}

// The controller itself warns of a key that the first result lacks.
void SettingsMonitor::check_stop_conditions(const Trial& trial) const {
  constexpr std::string_view kConfigPrefix = "config/";
  for (const auto& [key, threshold] : controller_->settings().stop) {
    const Value* value = trial.last_result->find_flat(key);
    const bool is_no_number = key.starts_with(kConfigPrefix)
                                  ? !trial.plan.config.number(key.substr(kConfigPrefix.size()))
                                  : value != nullptr && !value->is_null() && !value->number();
    if (is_no_number || std::isnan(threshold)) {
      options_.warn(fmt::format("the stop condition on '{}' is ignored: {}", key,
                                is_no_number ? trial.plan.name + " has no number under that key"
                                             : "its threshold is NaN"));
    }
  }
}

void SettingsMonitor::on_finished(const Trial& trial) {
  check_buffering(trial);
  const EndReason reason = trial.state.reason;
  if (reason == EndReason::kFailed || reason == EndReason::kTimedOut) {
    count_failure(trial);
  }
  const bool is_complete = reason == EndReason::kReturned || reason == EndReason::kCondition ||
                           reason == EndReason::kScheduler;
  // A run that is ending with an error has named the missing metric already.
  if (controller_->error() || (!is_complete && trial.last_result->empty())) {
    return;
  }
  close_if(open_.keys, [&](const RequiredKey& required) {
    const bool is_missing = required.along_with.empty() && reason != EndReason::kFailed;
    if (is_missing) {
      warn_of_missing_key(required, trial);
    }
    return is_missing;
  });
  if (is_complete && ++completed_ == kPatienceInTrials) {
    warn_of_missing_progress();
  }
}

void SettingsMonitor::on_end() {
  if (completed_ > 0 && controller_->stage().kind == fact::Stage::Kind::kFinished) {
    warn_of_missing_progress();
  }
}

void SettingsMonitor::warn_of_missing_key(const RequiredKey& required, const Trial& trial) {
  has_warned_of_key_ = true;
  const std::vector<std::string> reported = reported_keys(trial);
  std::string text =
      required.along_with.empty()
          ? fmt::format("no trial has reported {} '{}' so far", required.role, required.key)
          : fmt::format("a result with '{}' lacks {} '{}', and the scheduler ignores such results",
                        required.along_with, required.role, required.key);
  text += reported.empty()
              ? fmt::format("; {} has reported no number", trial.plan.name)
              : fmt::format("; {} has reported: {}", trial.plan.name, fmt::join(reported, ", "));
  if (const std::string nearest = nearest_spelling(required.key, reported); !nearest.empty()) {
    text += fmt::format(". Did you mean '{}'?", nearest);
  }
  options_.warn(text);
}

void SettingsMonitor::warn_of_missing_progress() {
  close_if(open_.progress, [&](const RequiredProgress& required) {
    if (!has_warned_of_key_) {  // that warning has explained it
      options_.warn(fmt::format(
          "{} has had no effect: no trial has gone on after reporting {} >= {}, which is where "
          "its {} puts the first decision",
          required.policy, required.key, required.threshold, required.option));
    }
    return true;
  });
}

void SettingsMonitor::check_buffering(const Trial& trial) {
  constexpr double kLeastSilenceS = 0.5;
  constexpr double kMostBurstShare = 0.1;
  const auto first = first_report_s_.extract(trial.number);
  const Map& last = *trial.last_result;
  if (first && watches_buffering_ && last.number(keys::kIteration) > 2 &&
      first.mapped() > kLeastSilenceS &&
      last.number(keys::kTimeTotal) < first.mapped() * (1 + kMostBurstShare)) {
    watches_buffering_ = false;
    options_.warn(fmt::format(
        "the reports of {} all arrived at its end, too late to stop it early. If the program "
        "buffers its output, flush after each report, or run it under `stdbuf -oL`",
        trial.plan.name));
  }
}

void SettingsMonitor::count_failure(const Trial& trial) {
  if (reports_ > 0 || !trial.failure || controller_->error()) {
    return;
  }
  // What follows the error's type often differs with the config.
  const std::string& message = trial.failure->message;
  if (++early_failures_[message.substr(0, message.find(':'))] == kAlikeFailures) {
    options_.warn(fmt::format(
        "{} trials have failed alike before any trial has reported, so the trainable itself may be "
        "at fault. Ctrl-C stops the run. The latest, {}: {}",
        kAlikeFailures, trial.plan.name, message));
  }
}

Value SettingsMonitor::save() const {
  return Map{{"closed", List{{closed_.begin(), closed_.end()}}}, {"reports", reports_}};
}

void SettingsMonitor::load(const Value& state) {
  for (const Value& id : state.as_map()["closed"].as_list().items) {
    closed_.insert(id.as_string());
  }
  reports_ = state.as_map()["reports"].as_int();
}

void SettingsMonitor::recall(const Trial& trial) {
  reports_ += trial.last_result->empty() ? 0 : 1;
  close_met(trial.latest_metrics());
}

}  // namespace tunewright
