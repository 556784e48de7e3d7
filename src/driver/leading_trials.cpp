#include "driver/leading_trials.h"

#include <algorithm>

#include "analysis/ranking.h"
#include "analysis/winner.h"

namespace tunewright {

void LeadingTrials::add_stored(const Experiment& experiment, std::span<const TrialId> finished) {
  for (Candidate& candidate : candidates_of(experiment, finished, leaders_.rules())) {
    leaders_.add(std::move(candidate));
  }
  for (const Candidate& kept : leaders_.kept()) {
    records_.emplace(kept.trial, experiment.trial(kept.trial));
  }
}

void LeadingTrials::add(const Trial& finished) {
  leaders_.remove(finished.number);
  leaders_.add(candidate_of(leaders_.rules(), finished));
  const auto is_kept = [&](TrialId trial) {
    return std::ranges::count(leaders_.kept(), trial, &Candidate::trial) > 0;
  };
  if (is_kept(finished.number)) {
    records_.insert_or_assign(finished.number, finished);
  }
  if (records_.size() > 2 * leaders_.kept().size()) {
    std::erase_if(records_, [&](const auto& record) { return !is_kept(record.first); });
  }
}

void LeadingTrials::confirm(const Experiment& experiment) {
  for (const TrialId trial :
       confirmed_trials(experiment, experiment.definition(), leaders_.rules().objectives.front())) {
    confirmed_.push_back(experiment.trial(trial));
  }
}

std::vector<LeadingTrials::Entry> LeadingTrials::ranking(std::span<const Trial* const> unfinished,
                                                         std::size_t count) const {
  std::map<TrialId, const Trial*> trials;
  std::vector<Candidate> candidates;
  for (const Trial* trial : unfinished) {
    trials.emplace(trial->number, trial);
    candidates.push_back(candidate_of(leaders_.rules(), *trial));
  }
  RankingRules rules = leaders_.rules();
  for (const Trial& trial : confirmed_) {
    rules.confirmed.push_back(trial.number);
    if (trials.emplace(trial.number, &trial).second) {
      candidates.push_back(candidate_of(rules, trial));
    }
  }
  for (const Candidate& kept : leaders_.kept()) {
    if (trials.emplace(kept.trial, &records_.at(kept.trial)).second) {
      candidates.push_back(kept);
    }
  }
  std::vector<Entry> entries;
  for (const Ranked& ranked : rank(rules, candidates, count)) {
    entries.push_back({trials.at(ranked.trial), ranked});
  }
  return entries;
}

}  // namespace tunewright
