#include "store/lost_facts.h"

#include <fmt/format.h>

#include <algorithm>

#include "os/files.h"
#include "os/open_file.h"
#include "store/commit_mark.h"
#include "store/layout.h"
#include "store/result_file.h"
#include "store/wal.h"

namespace tunewright {
namespace {

bool may_run_again(EndReason reason) {
  return reason == EndReason::kFailed || reason == EndReason::kTimedOut ||
         reason == EndReason::kFailFast || reason == EndReason::kTimeBudget;
}

class FileComparison {
 public:
  FileComparison(const Journal& journal, ComparedTrials compared)
      : journal_(journal), experiment_(layout::experiment_of(journal.database().file())) {
    const std::set<std::string> names = subdirectories_of(experiment_);
    if (names.empty()) {
      return;
    }
    journal.update(index_);
    TrialId started = 0;
    for (TrialId number = 0; number < std::ssize(index_.outcomes); ++number) {
      const Outcome& outcome = index_.outcomes[number];
      const auto open = index_.unfinished.find(number);
      const bool is_open = open != index_.unfinished.end();
      started += !is_open || open->second.trial.state.attempt > 0 ? 1 : 0;
      if (is_open) {
        compare(open->second);
      } else if (compared == ComparedTrials::kAll ||
                 (compared == ComparedTrials::kResumable && may_run_again(outcome.reason))) {
        compare({journal.trial_at(number, outcome.last), outcome.last});
      }
    }
    if (compared == ComparedTrials::kAll || std::ssize(names) > started) {
      find_unknown_trials(names);
    }
  }

  std::vector<std::string> ahead;  // trials' directories
  std::string evidence;            // about the first of them

 private:
  void compare(const TrackedTrial& tracked) {
    const TrialPlan& plan = tracked.trial.plan;
    if (!files::is_plain_name(plan.directory)) {
      return;
    }
    // A trial's last line is written before its commit, and a kill may come between the two.
    const std::int64_t allowance = tracked.trial.state.phase != Phase::kIdle ? 1 : 0;
    const std::filesystem::path directory = experiment_ / plan.directory;
    // Counting lines settles most cases, and is far cheaper than parsing them.
    const std::int64_t all_lines = count_result_lines(directory);
    if (all_lines <= tracked.trial.state.position + allowance) {
      return;
    }
    std::int64_t reports = 0;
    for (const Sequence sequence : journal_.chain(0, tracked.last)) {
      reports += std::holds_alternative<fact::Reported>(journal_.skim(sequence, {}).what) ? 1 : 0;
    }
    if (all_lines <= reports + allowance) {
      return;
    }
    if (const auto lines = std::ssize(read_results(directory, plan.id));
        lines > reports + allowance) {
      add(plan.directory, fmt::format("{}/{} has {} results, and the journal {} of them",
                                      plan.directory, kResultFileName, lines, reports));
    }
  }

  void find_unknown_trials(std::set<std::string> names) {
    const Map definition = journal_.definition();
    const Value* run_id = definition.find("run_id");
    if (run_id == nullptr || !run_id->is_int()) {
      return;
    }
    const TrialId count = std::ssize(index_.outcomes);
    for (TrialId number = 0; number < count; ++number) {
      const auto open = index_.unfinished.find(number);
      names.erase(open != index_.unfinished.end()
                      ? open->second.trial.plan.directory
                      : journal_.trial_at(number, index_.outcomes[number].last).plan.directory);
    }
    for (const auto& [number, directory] : find_trial_directories(
             experiment_, names, static_cast<std::uint64_t>(run_id->as_int()), count)) {
      add(directory.name, fmt::format("{} has results of trial {}, which is not in the journal",
                                      directory.name, number));
    }
  }

  void add(const std::string& directory, std::string text) {
    ahead.push_back(directory);
    if (evidence.empty()) {
      evidence = std::move(text);
    }
  }

  const Journal& journal_;
  std::filesystem::path experiment_;
  TrialIndex index_;
};

}  // namespace

std::optional<LostFacts> find_lost_facts(const Journal& journal, ComparedTrials compared) {
  const std::filesystem::path& file = journal.database().file();
  const std::filesystem::path log = layout::log_of(file);
  const Sequence last = journal.last_sequence();
  std::optional<CommitMark> mark = CommitMark::read(layout::experiment_of(file));
  if (mark && !mark->is_of(journal.origin())) {
    mark.reset();
  }
  FileComparison comparison(journal, compared);

  std::string problem;
  if (mark && mark->committed > last) {
    problem = fmt::format("has {} of the {} facts that were committed", last, mark->committed);
  } else if (!comparison.ahead.empty()) {
    problem = "is behind its trials' files: " + comparison.evidence;
  } else if (!mark && sqlite::has_unreachable_commits(files::read(log).value_or(""))) {
    problem = "lacks facts that were committed";
  } else {
    return std::nullopt;
  }
  // SQLite syncs the log's header, so a power cut leaves at least that.
  const bool has_log = status_of(log).value_or(FileStatus()).size > 0;
  problem += fmt::format(". Either {} is {}, or the store is an older copy",
                         log.filename().native(), has_log ? "damaged or truncated" : "missing");
  const bool is_recent = mark && has_log && last >= mark->on_disk;
  const bool is_expected =
      is_recent && (!mark->is_from_this_boot() ||
                    (mark->has_living_writer() &&
                     !sqlite::has_unreachable_commits(files::read(log).value_or(""))));
  return LostFacts{DamageError(file, problem), std::move(comparison.ahead), is_expected};
}

}  // namespace tunewright
