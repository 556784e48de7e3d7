#include "search/confirm/trial_ledger.h"

#include <algorithm>
#include <cmath>
#include <string_view>

namespace tunewright {
namespace {

// Of the ended trials without reruns, the best so many are kept.
constexpr std::size_t kRememberedTrials = 128;
// Of the configs with reruns, the best are kept within both of these limits.
constexpr std::size_t kRememberedRerunConfigs = 64;
constexpr std::size_t kRememberedReruns = 512;

struct Standing {
  Moments losses;  // of the complete, feasible runs
  double best_loss = HUGE_VAL;
  std::size_t reruns = 0;
  bool is_needed = false;  // it is the defaults, or has a live trial
};

// The configs of one kind that may be forgotten.
struct Laggards {
  std::size_t configs = 0;
  std::string_view worst;
  double worst_loss = -HUGE_VAL;

  void add(std::string_view config_key, double loss) {
    ++configs;
    if (loss > worst_loss) {
      worst = config_key;
      worst_loss = loss;
    }
  }
};

}  // namespace

void TrialLedger::add(TrialId trial, const Proposal& proposal) {
  if (trial >= totals_.trials) {
    totals_.trials = trial + 1;
    totals_.reruns += is_rerun(proposal.memo) ? 1 : 0;
  }
  const std::size_t place = place_of(trial);
  if (records_.insert_or_assign(trial, Record{.proposal = proposal}).second) {
    measurements_.emplace(measurements_.begin() + static_cast<std::ptrdiff_t>(place));
  }
  measurements_[place] = Measurement::of(trial, proposal.varied, proposal.memo);
}

std::size_t TrialLedger::place_of(TrialId trial) const {
  return static_cast<std::size_t>(
      std::ranges::lower_bound(measurements_, trial, {}, &Measurement::trial) -
      measurements_.begin());
}

TrialLedger::Record* TrialLedger::find_live(TrialId trial) {
  const auto found = records_.find(trial);
  return found != records_.end() && found->second.is_live ? &found->second : nullptr;
}

void TrialLedger::end(TrialId trial, std::optional<double> loss, Ending ending, bool is_feasible) {
  Record& record = records_.at(trial);
  const bool is_complete = ending == Ending::kComplete;
  record.is_stopped_early = ending == Ending::kStoppedEarly;
  record.is_live = false;
  Measurement& run = measurements_[place_of(trial)];
  run.loss = loss;
  run.is_complete = is_complete;
  run.is_feasible = is_feasible;
  totals_.complete_searches += is_complete && !run.rerun ? 1 : 0;
  forget_laggards();
}

void TrialLedger::forget_laggards() {
  std::map<std::string_view, Standing> standings;
  for (const Measurement& run : measurements_) {
    Standing& standing = standings[run.config_key];
    standing.is_needed |= run.is_defaults || at(run.trial).is_live;
    standing.reruns += run.rerun ? 1 : 0;
    if (run.loss && run.is_complete && run.is_feasible && std::isfinite(*run.loss)) {
      standing.losses.add(*run.loss);
      standing.best_loss = std::min(standing.best_loss, *run.loss);
    }
  }
  Laggards searched;
  Laggards rerun;
  std::size_t reruns = 0;
  for (const auto& [key, standing] : standings) {
    if (standing.is_needed) {
      continue;
    }
    reruns += standing.reruns;
    standing.reruns == 0
        ? searched.add(key, standing.best_loss)
        : rerun.add(key, standing.losses.count > 0 ? standing.losses.mean : HUGE_VAL);
  }
  std::vector<std::string> forgotten;
  if (searched.configs > kRememberedTrials) {
    forgotten.emplace_back(searched.worst);
  }
  if (rerun.configs > kRememberedRerunConfigs ||
      (reruns > kRememberedReruns && rerun.configs > 1)) {
    forgotten.emplace_back(rerun.worst);
  }
  for (const std::string& key : forgotten) {
    forget(key);
  }
}

// A config's trials are forgotten together, so that its first trial stays the same.
void TrialLedger::forget(const std::string& config_key) {
  std::erase_if(measurements_, [&](const Measurement& run) {
    return run.config_key == config_key && records_.erase(run.trial) > 0;
  });
}

std::int64_t TrialLedger::count_live(bool reruns) const {
  return std::ranges::count_if(measurements_, [&](const Measurement& run) {
    return run.rerun.has_value() == reruns && at(run.trial).is_live;
  });
}

std::map<TrialId, Race::Attempts> TrialLedger::attempts() const {
  std::map<TrialId, Race::Attempts> by_config;
  for (const Measurement& run : measurements_) {
    if (run.rerun && !(run.loss && run.is_complete)) {
      Race::Attempts& attempts = by_config[run.rerun->of];
      ++(at(run.trial).is_live ? attempts.running : attempts.lost);
    }
  }
  return by_config;
}

std::int64_t TrialLedger::next_round(TrialId config) const {
  // The config's first complete run may itself be a rerun.
  const std::optional<Rerun>& first = measurements_[place_of(config)].rerun;
  return 1 + std::ranges::count_if(measurements_, [&](const Measurement& run) {
           const std::optional<Rerun>& rerun = run.rerun;
           return rerun && (rerun->of == config || (first && rerun->of == first->of));
         });
}

bool TrialLedger::were_defaults_stopped() const {
  return has_defaults() && at(0).is_stopped_early && next_round(0) == 1;
}

Value TrialLedger::save() const {
  List records;
  for (const Measurement& run : measurements_) {
    const Record& record = at(run.trial);
    const auto& [config, varied, memo] = record.proposal;
    records.items.emplace_back(List{{run.trial, config, varied, memo, record.is_live,
                                     run.loss ? Value(*run.loss) : Value(), run.is_complete,
                                     run.is_feasible, record.latest, record.is_stopped_early}});
  }
  return Map{{"trials", totals_.trials},
             {"reruns", totals_.reruns},
             {"complete", totals_.complete_searches},
             {"records", records}};
}

TrialLedger TrialLedger::load(const Value& saved) {
  TrialLedger ledger;
  for (const Value& item : saved.as_map()["records"].as_list().items) {
    const std::vector<Value>& fields = item.as_list().items;
    const TrialId trial = fields.at(0).as_int();
    ledger.add(trial, {fields.at(1).as_map(), fields.at(2).as_map(), fields.at(3)});
    Record& record = ledger.records_.at(trial);
    record.is_live = fields.at(4).as_bool();
    Measurement& run = ledger.measurements_.back();
    run.loss = fields.at(5).number();
    run.is_complete = fields.at(6).as_bool();
    run.is_feasible = fields.at(7).as_bool();
    record.latest = fields.at(8).as_map();
    record.is_stopped_early = fields.at(9).as_bool();
  }
  const Map& map = saved.as_map();
  ledger.totals_ = {map["trials"].as_int(), map["reruns"].as_int(), map["complete"].as_int()};
  return ledger;
}

}  // namespace tunewright
