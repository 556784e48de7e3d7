#include "analysis/history_index.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "base/overloaded.h"

namespace tunewright {

HistoryIndex::HistoryIndex(const Journal& journal, Sequence last,
                           const std::vector<StoredCheckpoint>& kept) {
  std::unordered_map<std::int64_t, const CheckpointRef*> kept_by_index;
  for (const StoredCheckpoint& stored : kept) {
    kept_by_index.emplace(stored.checkpoint.key.index, &stored.checkpoint);
  }
  const std::vector<Sequence> chain = journal.chain(0, last);
  reports_.reserve(chain.size());
  for (const Sequence sequence : chain) {
    const auto add_plan = [&](TrialPlan& plan) {
      plans_.push_back({sequence, std::make_shared<const TrialPlan>(std::move(plan))});
    };
    Fact fact = journal.skim(sequence, {});
    std::visit(Overloaded{
                   [&](fact::Created& created) { add_plan(created.trial.plan); },
                   [&](fact::Reconfigured& change) { add_plan(change.plan); },
                   [&](fact::Reported& report) { add_report({sequence, report.position}); },
                   [&](fact::Saved& saved) {
                     const auto found = kept_by_index.find(saved.checkpoint.key.index);
                     if (found != kept_by_index.end() && *found->second == saved.checkpoint) {
                       add_checkpoint(sequence, saved.checkpoint);
                     }
                   },
                   [](auto&) {},
               },
               fact.what);
  }
}

Step HistoryIndex::step(const Journal& journal, std::size_t index) const {
  return step_at(journal, reports_[index].sequence);
}

std::vector<KeptCheckpoint> HistoryIndex::checkpoints(const Journal& journal) const {
  std::vector<KeptCheckpoint> kept;
  // A trainable that saves to one place each time has only its latest state there.
  std::unordered_set<std::string_view> overwritten;
  for (const auto& [checkpoint, saved, report] : std::views::reverse(checkpoints_)) {
    if (!overwritten.contains(checkpoint.path)) {
      kept.push_back(
          {checkpoint, report ? step_at(journal, *report) : Step{.plan = plan_at(saved)}});
    }
    if (checkpoint.foreign) {
      overwritten.insert(checkpoint.path);
    }
  }
  std::ranges::reverse(kept);
  return kept;
}

void HistoryIndex::add_report(Report report) {
  while (!reports_.empty() && reports_.back().position >= report.position) {
    reports_.pop_back();
  }
  reports_.push_back(report);
}

void HistoryIndex::add_checkpoint(Sequence sequence, const CheckpointRef& checkpoint) {
  // A trial that saves just after a restart stands before the results that it is to replace.
  const auto later = std::ranges::upper_bound(reports_, checkpoint.position, {}, &Report::position);
  checkpoints_.push_back(
      {checkpoint, sequence,
       later == reports_.begin() ? std::nullopt : std::optional(std::prev(later)->sequence)});
}

const std::shared_ptr<const TrialPlan>& HistoryIndex::plan_at(Sequence sequence) const {
  return std::prev(std::ranges::upper_bound(plans_, sequence, {}, &Plan::sequence))->plan;
}

Step HistoryIndex::step_at(const Journal& journal, Sequence sequence) const {
  const Fact fact = journal.fact_at(sequence);
  Step step{.sequence = sequence, .time = fact.time, .plan = plan_at(sequence)};
  // Another kind of fact can be there only in a reading that is about to be repeated.
  if (const auto* report = std::get_if<fact::Reported>(&fact.what)) {
    step.attempt = report->attempt;
    step.position = report->position;
    step.result = report->result;
  }
  return step;
}

}  // namespace tunewright
