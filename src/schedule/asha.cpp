#include "schedule/asha.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "schedule/checks.h"

namespace tunewright {
namespace {

constexpr std::size_t kMaxRungs = 10'000;
constexpr std::int64_t kMaxBrackets = 1'000;
constexpr OptionCheck kAshaCheck("AsyncHyperBandScheduler");

bool has_reached(double time, double milestone) { return time >= milestone * (1 - 1e-9); }

std::vector<double> milestones_of(const Asha::Options& options) {
  const double factor = options.reduction_factor;
  kAshaCheck(options.max_t > 0 && std::isfinite(options.max_t), "max_t", "positive and finite",
             options.max_t);
  kAshaCheck(options.grace_period > 0 && options.grace_period <= options.max_t, "grace_period",
             "positive and at most max_t", options.grace_period);
  kAshaCheck(factor > 1 && std::isfinite(factor), "reduction_factor", "greater than 1", factor);
  kAshaCheck(options.brackets >= 1 && options.brackets <= kMaxBrackets, "brackets",
             "from 1 to 1000", options.brackets);
  std::vector<double> milestones;
  // NOLINTNEXTLINE(bugprone-float-loop-counter): rungs are at fractional times
  for (double time = options.grace_period; has_reached(options.max_t, time); time *= factor) {
    milestones.push_back(time);
    kAshaCheck(milestones.size() <= kMaxRungs, "reduction_factor",
               "large enough to give at most 10000 rungs", factor);
  }
  return milestones;
}

}  // namespace

void Asha::Options::read(OptionReader& reader) {
  scoring.read(reader);
  reader.read("max_t", max_t);
  reader.read("grace_period", grace_period);
  reader.read("reduction_factor", reduction_factor);
  reader.read("brackets", brackets);
  reader.read("stop_last_trials", stop_last_trials);
  reader.read("stop_on_nan", stop_on_nan);
}

Asha::Asha(Options options)
    : ScoringScheduler("async_hyperband", options.scoring),
      options_(std::move(options)),
      milestones_(milestones_of(options_)) {
  reset(0);
}

Map Asha::state_options() const {
  return {{"max_t", options_.max_t},
          {"grace_period", options_.grace_period},
          {"reduction_factor", options_.reduction_factor},
          {"brackets", options_.brackets},
          {"stop_last_trials", options_.stop_last_trials},
          {"stop_on_nan", options_.stop_on_nan}};
}

void Asha::reset(std::uint64_t seed) {
  rungs_.clear();
  for (std::size_t bracket = 0; bracket < static_cast<std::size_t>(options_.brackets); ++bracket) {
    const std::size_t count = milestones_.size() - std::min(bracket, milestones_.size());
    rungs_.emplace_back(count, RunningQuantile(options_.reduction_factor));
  }
  trials_.clear();
  rng_ = Rng(seed);
  num_stopped_ = 0;
  warned_of_nan_ = false;
}

std::size_t Asha::draw_bracket() {
  if (rungs_.size() == 1) {
    return 0;
  }
  std::vector<double> cumulative;
  double total = 0;
  for (const auto& bracket : rungs_) {
    total += std::exp(-static_cast<double>(milestones_.size() - bracket.size()));
    cumulative.push_back(total);
  }
  const auto drawn = std::lower_bound(cumulative.begin(), cumulative.end(), rng_.uniform() * total);
  return static_cast<std::size_t>(drawn - cumulative.begin());
}

Asha::TrialRungs& Asha::rungs_of(TrialId trial) {
  const auto [entry, is_new] = trials_.try_emplace(trial);
  if (is_new) {
    entry->second.bracket = draw_bracket();
    entry->second.has_scored.resize(milestones_.size());
  }
  return entry->second;
}

RunningQuantile* Asha::claim_rung(TrialRungs& trial, double time) {
  for (std::size_t level = milestones_.size(); level-- > trial.bracket;) {
    if (!has_reached(time, milestones_[level])) {
      continue;
    }
    if (!trial.has_scored[level]) {
      trial.has_scored[level] = true;
      return &rungs_[trial.bracket][level - trial.bracket];
    }
    if (!options_.stop_last_trials) {
      break;
    }
  }
  return nullptr;
}

Verdict Asha::decide_on_nan() {
  if (options_.stop_on_nan) {
    return {Decision::kStop};
  }
  Verdict verdict;
  if (!std::exchange(warned_of_nan_, true)) {
    verdict.effects.emplace_back(
        effect::Warn{"A trial reported NaN for '" + *scoring().metric +
                     "'. ASHA lets such a trial run on; pass stop_on_nan=True to stop it."});
  }
  return verdict;
}

Verdict Asha::decide(TrialRungs& trial, const TimedScore& scored) {
  if (options_.stop_last_trials && scored.time >= options_.max_t) {
    return {Decision::kStop};
  }
  RunningQuantile* rung = claim_rung(trial, scored.time);
  if (rung == nullptr) {
    return {};
  }
  if (std::isnan(scored.score)) {
    return decide_on_nan();
  }
  const std::optional<double> cutoff = rung->value();
  rung->add(scored.score);
  return {cutoff && scored.score < *cutoff ? Decision::kStop : Decision::kContinue};
}

Effects Asha::on_add(const TrialView& /*view*/, TrialId trial) {
  require_objective();
  rungs_of(trial).stopped = false;
  return {};
}

Verdict Asha::on_result(const TrialView& /*view*/, TrialId trial, const Map& result) {
  const std::optional<TimedScore> scored = read(result);
  if (!scored) {
    return {};
  }
  TrialRungs& reporter = rungs_of(trial);
  Verdict verdict = decide(reporter, *scored);
  reporter.last_time = scored->time;
  reporter.stopped = verdict.decision == Decision::kStop;
  num_stopped_ += reporter.stopped ? 1 : 0;
  return verdict;
}

Effects Asha::on_complete(const TrialView& /*view*/, TrialId trial, const Map& result) {
  const std::optional<TimedScore> scored = read(result);
  TrialRungs& completed = rungs_of(trial);
  if (scored && !completed.stopped && scored->time != completed.last_time) {
    RunningQuantile* rung = claim_rung(completed, scored->time);
    if (rung != nullptr && !std::isnan(scored->score)) {
      rung->add(scored->score);
    }
  }
  trials_.erase(trial);
  return {};
}

Map Asha::save_state() const {
  NumberWriter writer;
  writer.write(num_stopped_, warned_of_nan_);
  for (const auto& bracket : rungs_) {
    for (const RunningQuantile& rung : bracket) {
      rung.save(writer);
    }
  }
  for (const TrialId trial : sorted_trials(trials_)) {
    const TrialRungs& saved = trials_.at(trial);
    writer.write(trial, saved.bracket, saved.last_time, saved.stopped);
    for (const bool scored : saved.has_scored) {
      writer.write(scored);
    }
  }
  return {{"rng", rng_.state()}, {"numbers", writer.packed()}};
}

void Asha::load_state(const Map& state) {
  rng_ = Rng(static_cast<std::uint64_t>(state["rng"].as_int()));
  NumberReader reader(state["numbers"]);
  num_stopped_ = reader.integer();
  warned_of_nan_ = reader.flag();
  for (auto& bracket : rungs_) {
    for (RunningQuantile& rung : bracket) {
      rung.load(reader);
    }
  }
  while (!reader.done()) {
    TrialRungs& loaded = trials_[reader.integer()];
    loaded.bracket = static_cast<std::size_t>(reader.integer());
    loaded.last_time = reader.number();
    loaded.stopped = reader.flag();
    while (loaded.has_scored.size() < milestones_.size()) {
      loaded.has_scored.push_back(reader.flag());
    }
  }
}

}  // namespace tunewright
