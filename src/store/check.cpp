#include "store/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/json.h"
#include "os/files.h"
#include "store/checkpoint_checksums.h"
#include "store/journal_reader.h"
#include "store/layout.h"
#include "store/lost_facts.h"
#include "store/object_files.h"
#include "store/result_file.h"
#include "store/runs.h"
#include "store/side_files.h"

namespace tunewright {
namespace {

using Problems = std::vector<std::string>;

void note_missing_objects(const Value& value, std::set<std::string>& missing) {
  if (value.is_map()) {
    for (const Entry& entry : value.as_map()) {
      note_missing_objects(entry.value, missing);
    }
  } else if (value.is_list()) {
    for (const Value& item : value.as_list().items) {
      note_missing_objects(item, missing);
    }
  } else if (value.is_opaque()) {
    const std::string& file = value.as_opaque()->file;
    if (std::error_code ignored; !file.empty() && !std::filesystem::exists(file, ignored)) {
      missing.insert(file);
    }
  }
}

// Throws DamageError for a damaged row. Gives the object files that rows name and that are gone.
std::set<std::string> read_every_row(const Journal& journal) {
  journal.verify();
  std::ignore = journal.origin();
  std::ignore = journal.snapshot();
  std::set<std::string> missing;
  note_missing_objects(journal.definition(), missing);
  journal.visit_range(0, journal.last_sequence(), [&](Sequence, const Fact& fact) {
    if (const auto* report = std::get_if<fact::Reported>(&fact.what)) {
      note_missing_objects(*report->result, missing);
    } else if (const auto* created = std::get_if<fact::Created>(&fact.what)) {
      note_missing_objects(created->trial.plan.config, missing);
    }
  });
  for_each_trial(journal, [](const TrackedTrial&) {});
  return missing;
}

void check_checkpoints(const Journal& journal, Problems& problems) {
  const auto experiment = layout::experiment_of(journal.database().file());
  for (const auto& [checkpoint, score] : journal.checkpoints({})) {
    const std::string damage =
        find_checkpoint_damage(experiment, checkpoint, journal.checkpoint_listing(checkpoint.key));
    if (!damage.empty()) {
      problems.push_back(
          fmt::format("{} is damaged: {}", (experiment / checkpoint.path).native(), damage));
    }
  }
}

void check_result_files(const Journal& journal, Problems& problems) {
  const auto experiment = layout::experiment_of(journal.database().file());
  for_each_trial(journal, [&](const TrackedTrial& tracked) {
    // A running trial's latest lines may still have been in the driver's buffer.
    if (tracked.trial.state.phase == Phase::kIdle && has_damaged_results(journal, tracked)) {
      problems.push_back(
          fmt::format("{} differs from the store",
                      (experiment / tracked.trial.plan.directory / kResultFileName).native()));
    }
  });
}

IntegrityFindings check_run(const std::filesystem::path& store, CheckScope scope,
                            bool compares_results) {
  IntegrityFindings findings;
  try {
    JournalReader reader(store);
    const bool is_running = reader.has_writer();
    reader.read([&](const Journal& journal) {
      findings = {};
      for (const std::string& file : read_every_row(journal)) {
        findings.problems.push_back(file + " is missing");
      }
      for_each_trial(journal, [&](const TrackedTrial&) { ++findings.trials; });
      if (journal.format_version() == 1) {
        findings.notes.push_back(fmt::format(
            "{} has format 1, without checksums: a resume upgrades it", store.native()));
      }
      if (is_running || scope == CheckScope::kStoreOnly) {
        findings.notes.push_back(
            fmt::format("checkpoints and log files were not checked, since the experiment is {}",
                        is_running ? "running" : "remote"));
        return;
      }
      if (const auto lost = store.filename() == layout::kStoreName
                                ? find_lost_facts(journal, ComparedTrials::kAll)
                                : std::nullopt) {
        findings.problems.push_back(lost->error.problem());
      }
      check_checkpoints(journal, findings.problems);
      if (compares_results) {
        check_result_files(journal, findings.problems);
      }
    });
  } catch (const DamageError& error) {
    findings.problems.push_back(error.problem());
  }
  return findings;
}

void check_other_files(const std::filesystem::path& experiment,
                       const std::vector<std::filesystem::path>& stores, Problems& problems) {
  const auto check = [&](const auto& verify) {
    try {
      verify();
    } catch (const DamageError& error) {
      problems.push_back(error.problem());
    }
  };
  std::error_code ignored;
  for (const auto& object :
       std::filesystem::directory_iterator(layout::object_folder(experiment), ignored)) {
    check([&] { verify_object(object.path()); });
  }
  for (const std::filesystem::path& store : stores) {
    for (const char* name : kSideFileNames) {
      check([&] { std::ignore = read_side_file(store, name); });
    }
  }
}

}  // namespace

void for_each_trial(const Journal& journal, const std::function<void(const TrackedTrial&)>& visit) {
  TrialIndex index;
  journal.update(index);
  for (TrialId number = 0; number < std::ssize(index.outcomes); ++number) {
    const auto open = index.unfinished.find(number);
    const Sequence last = index.outcomes[number].last;
    visit(open != index.unfinished.end() ? open->second
                                         : TrackedTrial{journal.trial_at(number, last), last});
  }
}

bool has_damaged_results(const Journal& journal, const TrackedTrial& tracked) {
  const TrialPlan& plan = tracked.trial.plan;
  const auto directory = layout::experiment_of(journal.database().file()) / plan.directory;
  if (std::error_code ignored; !files::is_plain_name(plan.directory) ||
                               !std::filesystem::exists(directory / kResultFileName, ignored)) {
    return false;
  }
  std::unordered_map<std::string, Map> lines;
  for (Map& line : read_results(directory, plan.id)) {
    std::string identity = identity_of(line);
    lines.emplace(std::move(identity), std::move(line));
  }
  bool differs = false;
  journal.visit_trial(tracked.last, [&](Sequence, const Fact& fact) {
    if (const auto* report = std::get_if<fact::Reported>(&fact.what)) {
      const auto line = lines.find(identity_of(*report->result));
      // Through JSON, in which keys and objects become text.
      const Value stored = parse_json(to_json(*report->result));
      differs |=
          line == lines.end() || std::ranges::any_of(stored.as_map(), [&](const Entry& entry) {
            const Value* logged = line->second.find(entry.key);
            return entry.key != "config" &&
                   (logged == nullptr || to_json(*logged) != to_json(entry.value));
          });
    }
  });
  return differs;
}

bool is_intact_run(const std::filesystem::path& store) {
  return check_run(store, CheckScope::kWithTrialFiles, false).problems.empty();
}

IntegrityFindings check_experiment(const std::filesystem::path& directory, CheckScope scope,
                                   std::optional<std::int64_t> only_run) {
  const std::filesystem::path experiment = layout::find_experiment(directory);
  const std::vector<std::filesystem::path> stores =
      only_run ? std::vector{run_with_number(experiment, *only_run).store}
               : layout::stores_in(experiment);
  IntegrityFindings all;
  for (const std::filesystem::path& store : stores) {
    const IntegrityFindings run = check_run(store, scope, true);
    all.problems.insert(all.problems.end(), run.problems.begin(), run.problems.end());
    all.notes.insert(all.notes.end(), run.notes.begin(), run.notes.end());
    all.trials += run.trials;
  }
  check_other_files(experiment, stores, all.problems);
  return all;
}

}  // namespace tunewright
