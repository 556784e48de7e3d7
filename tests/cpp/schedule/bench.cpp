#include "schedule/bench.h"

#include <algorithm>
#include <array>

#include "base/codec.h"
#include "base/overloaded.h"
#include "base/values.h"
#include "tunewright/policies.h"

namespace tunewright {
namespace {

constexpr std::array kOddValues{kNaN, kInf, -kInf};

Map with_objective(const Map& options) {
  Map all{{"metric", "score"}, {"mode", "max"}};
  deep_merge(all, options);
  return all;
}

std::string text_or(const Map& map, std::string_view key, const std::string& fallback) {
  return map.contains(key) ? map[key].as_string() : fallback;
}

}  // namespace

Bench::Bench(std::string_view name, const Map& options)
    : Bench(make_scheduler(name, with_objective(options))) {}

Bench::Bench(std::unique_ptr<Scheduler> given) : scheduler(std::move(given)) {
  scheduler->prepare(std::nullopt, 7);
  time_attr_ = text_or(scheduler->describe(), "time_attr", "training_iteration");
  metric_ = text_or(scheduler->describe(), "metric", "score");
}

TrialId Bench::add_unannounced() {
  const std::string name = std::to_string(trials.size());
  trials.push_back({.status = Status::kRunning, .name = name, .tag = name + "tag"});
  return std::ssize(trials) - 1;
}

TrialId Bench::add(Map config) {
  const TrialId trial = add_unannounced();
  trials.back().config = std::move(config);
  add_again(trial);
  return trial;
}

void Bench::add_again(TrialId trial) {
  (*this)[trial].status = Status::kPending;
  apply(scheduler->on_add(*this, trial));
}

void Bench::add_running(int count, const Map& config) {
  while (count-- > 0) {
    (*this)[add(config)].status = Status::kRunning;
  }
}

Map Bench::result(double time, double value) const {
  return {{time_attr_, time}, {metric_, value}};
}

Decision Bench::report(TrialId trial, double time, double value) {
  return report(trial, result(time, value));
}

Decision Bench::report(TrialId trial, const Map& result) {
  if (stores_results) {
    (*this)[trial].last_result = result;
  }
  Verdict verdict = scheduler->on_result(*this, trial, result);
  if (carries_out_answers && verdict.decision == kStop) {
    verdict.effects.emplace_back(effect::Stop{trial});
  } else if (carries_out_answers) {
    (*this)[trial].status = verdict.decision == kPause ? Status::kPaused : Status::kRunning;
  }
  apply(verdict.effects);
  if (carries_out_answers && verdict.decision == kStop) {
    // The decision was applied as a Stop effect above, but tests must not see it as one.
    std::erase_if(effects, [&](const Effect& effect) {
      const auto* stop = std::get_if<effect::Stop>(&effect);
      return stop != nullptr && stop->trial == trial;
    });
  }
  return verdict.decision;
}

void Bench::complete(TrialId trial, double time, double value) {
  const Effects requested = scheduler->on_complete(*this, trial, result(time, value));
  (*this)[trial].status = Status::kTerminated;
  apply(requested);
}

void Bench::fail(TrialId trial) {
  const Effects requested = scheduler->on_error(*this, trial);
  (*this)[trial].status = Status::kError;
  apply(requested);
}

void Bench::remove(TrialId trial) {
  const Effects requested = scheduler->on_remove(*this, trial);
  (*this)[trial].status = Status::kTerminated;
  apply(requested);
}

std::optional<TrialId> Bench::choose() {
  const Choice choice = scheduler->choose(*this);
  apply(choice.effects);
  return choice.trial;
}

void Bench::reload() {
  std::string bytes;
  pack(bytes, scheduler->save());
  const Map description = scheduler->describe();
  scheduler = make_scheduler(description["name"].as_string(), description);
  scheduler->prepare(std::nullopt, 12345);
  ASSERT_TRUE(scheduler->load(unpack(bytes)));
  ASSERT_TRUE(scheduler->save() == unpack(bytes));
}

void Bench::apply(const Effects& requested) {
  const auto stop = [&](const effect::Stop& effect) {
    Trial& trial = (*this)[effect.trial];
    if (sends_closing_calls) {
      apply(is_waiting(trial.status)
                ? scheduler->on_remove(*this, effect.trial)
                : scheduler->on_complete(*this, effect.trial, trial.last_result));
    }
    trial.status = Status::kTerminated;
  };
  const auto reconfigure = [&](const effect::Reconfigure& effect) {
    EXPECT_TRUE(!effect.donor || at(*effect.donor).offers);
    (*this)[effect.trial].config = effect.config;
    (*this)[effect.trial].tag = effect.tag;
    (*this)[effect.trial].copied = effect.donor;
  };
  const Overloaded visitor{
      stop,
      reconfigure,
      [&](const effect::Release& effect) { (*this)[effect.trial].status = Status::kPending; },
      [&](const effect::Offer& effect) { (*this)[effect.trial].offers = true; },
      [&](const effect::Withdraw& effect) { (*this)[effect.trial].offers = false; },
      [](const auto& /*only_listed*/) {}};
  for (const Effect& effect : requested) {
    effects.push_back(effect);
    std::visit(visitor, effect);
  }
}

std::vector<TrialId> Bench::told_searcher(bool paused) const {
  std::vector<TrialId> told;
  for (const effect::TellSearcher& tell : all<effect::TellSearcher>()) {
    if (tell.paused == paused) {
      told.push_back(tell.trial);
    }
  }
  return told;
}

std::optional<double> Bench::budget() const {
  const std::vector<effect::SetFidelity> set = all<effect::SetFidelity>();
  return set.empty() ? std::nullopt : set.back().fidelity.budget;
}

std::size_t Bench::count(Status status) const {
  return static_cast<std::size_t>(std::ranges::count(trials, status, &Trial::status));
}

std::optional<TrialId> Bench::first_startable(Status status) const {
  const auto first = std::ranges::find_if(
      trials, [&](const Trial& trial) { return trial.status == status && trial.can_start; });
  return first == trials.end() ? std::nullopt : std::optional(first - trials.begin());
}

std::optional<std::int64_t> Bench::checkpoint_iteration(TrialId trial) const {
  if (!at(trial).can_save) {
    return std::nullopt;
  }
  const double iteration = at(trial).last_result.number("training_iteration").value_or(0);
  return static_cast<std::int64_t>(std::min(iteration, 1e18));
}

void warm_up(Bench& bench, double sign) {
  for (int i = 0; i < 10; ++i) {
    ASSERT_EQ(bench.report(0, i, sign * 100 * i), kContinue);
  }
  for (int i = 0; i < 5; ++i) {
    ASSERT_EQ(bench.report(1, i, sign * 450), kContinue);
  }
}

void report_odd_values(Bench& bench) {
  for (std::size_t trial = 0; trial < kOddValues.size(); ++trial) {
    for (int time = 0; time < 10; ++time) {
      bench.report(static_cast<TrialId>(trial), time, kOddValues[trial]);
    }
  }
}

void end_with_odd_values(Bench& bench) {
  for (std::size_t trial = 0; trial < kOddValues.size(); ++trial) {
    bench.complete(static_cast<TrialId>(trial), 10, kOddValues[trial]);
  }
}

std::string refusal(std::string_view name, const Map& options) {
  try {
    make_scheduler(name, options);
  } catch (const InvalidArgument& error) {
    return error.what();
  }
  return "";
}

}  // namespace tunewright
