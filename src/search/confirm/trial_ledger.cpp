#include "search/confirm/trial_ledger.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace tunewright {
namespace {

// Of the ended trials without reruns, the best so many are kept.
constexpr std::size_t kRememberedTrials = 128;

}  // namespace

void TrialLedger::add(TrialId trial, const Proposal& proposal) {
  if (trial >= totals_.trials) {
    totals_.trials = trial + 1;
    totals_.reruns += is_rerun(proposal.memo) ? 1 : 0;
  }
  records_.insert_or_assign(
      trial, Record{.proposal = proposal,
                    .measurement = Measurement::of(trial, proposal.varied, proposal.memo)});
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
  record.measurement.loss = loss;
  record.measurement.is_complete = is_complete;
  record.measurement.is_feasible = is_feasible;
  totals_.complete_searches += is_complete && !record.measurement.rerun ? 1 : 0;
  forget_laggards();
}

// A config's trials are forgotten together, so that its first trial stays the same.
void TrialLedger::forget_laggards() {
  std::set<std::string_view> needed;
  for (const auto& [trial, record] : records_) {
    const Measurement& run = record.measurement;
    if (run.rerun || run.is_defaults || record.is_live) {
      needed.insert(run.config_key);
    }
  }
  std::map<std::string_view, double> best_losses;
  for (const auto& [trial, record] : records_) {
    if (const Measurement& run = record.measurement; !needed.contains(run.config_key)) {
      const bool counts =
          run.loss && run.is_complete && run.is_feasible && std::isfinite(*run.loss);
      double& best = best_losses.try_emplace(run.config_key, HUGE_VAL).first->second;
      best = counts ? std::min(best, *run.loss) : best;
    }
  }
  if (best_losses.size() > kRememberedTrials) {
    const std::string worst(std::ranges::max_element(best_losses, {}, [](const auto& each) {
                              return each.second;
                            })->first);
    std::erase_if(records_,
                  [&](const auto& each) { return each.second.measurement.config_key == worst; });
  }
}

std::int64_t TrialLedger::count_live(bool reruns) const {
  return std::ranges::count_if(records_, [&](const auto& each) {
    return each.second.is_live && each.second.measurement.rerun.has_value() == reruns;
  });
}

std::vector<Measurement> TrialLedger::measurements() const {
  std::vector<Measurement> all;
  all.reserve(records_.size());
  for (const auto& [trial, record] : records_) {
    all.push_back(record.measurement);
  }
  return all;
}

std::map<TrialId, Race::Attempts> TrialLedger::attempts() const {
  std::map<TrialId, Race::Attempts> by_config;
  for (const auto& [trial, record] : records_) {
    if (const Measurement& run = record.measurement; run.rerun && !(run.loss && run.is_complete)) {
      Race::Attempts& attempts = by_config[run.rerun->of];
      ++(record.is_live ? attempts.running : attempts.lost);
    }
  }
  return by_config;
}

std::int64_t TrialLedger::next_round(TrialId config) const {
  // The config's first complete run may itself be a rerun.
  const std::optional<Rerun>& first = at(config).measurement.rerun;
  return 1 + std::ranges::count_if(records_, [&](const auto& each) {
           const std::optional<Rerun>& rerun = each.second.measurement.rerun;
           return rerun && (rerun->of == config || (first && rerun->of == first->of));
         });
}

bool TrialLedger::were_defaults_stopped() const {
  return has_defaults() && at(0).is_stopped_early && next_round(0) == 1;
}

Value TrialLedger::save() const {
  List records;
  for (const auto& [trial, record] : records_) {
    const auto& [config, varied, memo] = record.proposal;
    const Measurement& run = record.measurement;
    records.items.emplace_back(
        List{{trial, config, varied, memo, record.is_live, run.loss ? Value(*run.loss) : Value(),
              run.is_complete, run.is_feasible, record.latest, record.is_stopped_early}});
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
    record.measurement.loss = fields.at(5).number();
    record.measurement.is_complete = fields.at(6).as_bool();
    record.measurement.is_feasible = fields.at(7).as_bool();
    record.latest = fields.at(8).as_map();
    record.is_stopped_early = fields.at(9).as_bool();
  }
  const Map& map = saved.as_map();
  ledger.totals_ = {map["trials"].as_int(), map["reruns"].as_int(), map["complete"].as_int()};
  return ledger;
}

}  // namespace tunewright
