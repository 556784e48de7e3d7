#include "import/import.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/values.h"
#include "import/readers.h"
#include "import/writer.h"
#include "model/keys.h"
#include "model/objectives.h"
#include "os/files.h"
#include "store/journal_reader.h"
#include "store/layout.h"
#include "store/remote/transfer.h"
#include "store/store.h"
#include "tunewright/error.h"

namespace tunewright {

namespace {

namespace fs = std::filesystem;

void refuse_unless(bool applies, bool is_given, std::string_view option, std::string_view to) {
  if (is_given && !applies) {
    throw InvalidArgument(fmt::format("{} applies only to {}", option, to));
  }
}

PastExperiment read_source(const fs::path& source, const ImportOptions& options) {
  const bool is_ray = is_ray_experiment(source);
  if (!is_ray && fs::is_directory(source)) {
    throw InvalidArgument(fmt::format(
        Store::exists(source)
            ? fmt::runtime("{} is a Tunewright experiment already")
            : fmt::runtime("{} is not the directory of one Ray Tune experiment, which holds "
                           "an experiment_state file or the trials' folders"),
        source.native()));
  }
  const std::optional<std::string> start = is_ray ? "" : files::read(source, 64);
  if (!start) {
    throw InvalidArgument("there is no file or directory " + source.native());
  }
  const bool is_database = start->starts_with("SQLite format 3");
  const bool is_journal = start->starts_with("{\"op_code\"");
  const bool is_table = !is_ray && !is_database && !is_journal;
  refuse_unless(is_database || is_journal, !options.study.empty(), "study", "an Optuna storage");
  refuse_unless(is_table, !options.params.empty(), "param", "a CSV file");
  return is_ray        ? read_ray_experiment(source)
         : is_database ? read_optuna_database(source, options)
         : is_journal  ? read_optuna_journal(source, options)
                       : read_table_of_runs(source, options);
}

void require_reported(const PastExperiment& past, const std::string& metric) {
  std::set<std::string> others;
  for (const PastTrial& trial : past.trials) {
    for (Map& result : trial.results()) {
      if (result.number(metric)) {
        return;
      }
      result.erase("config");
      for_each_flat(result, [&](std::string_view key, const Value& value) {
        if (value.number() && !keys::is_automatic(key)) {
          others.emplace(key);
        }
      });
    }
  }
  throw InvalidArgument(fmt::format("no trial has a number for '{}'. They have: {}", metric,
                                    fmt::join(others, ", ")));
}

void choose_objectives(PastExperiment& past, const ImportOptions& options) {
  if (!options.metrics.empty() && options.metrics != past.metrics) {
    past.metrics = options.metrics;
    past.modes.clear();
  }
  for (const std::string& metric : options.metrics) {
    require_reported(past, metric);
  }
  if (options.modes.empty() && (options.metrics.empty() || !past.modes.empty())) {
    if (past.modes.empty()) {
      past.notes.emplace_back(
          "It has no objective. To rank its trials, import it with a metric and a mode.");
    }
    return;
  }
  std::vector<Mode> modes;
  std::ranges::transform(pair_objectives(past.metrics, options.modes), std::back_inserter(modes),
                         &Objective::mode);
  if (!past.modes.empty() && past.modes != modes) {
    throw InvalidArgument("the mode contradicts the study's direction: leave it out");
  }
  past.modes = std::move(modes);
}

// Optuna never lets a pruned trial win.
void note_stopped_winner(PastExperiment& past, std::optional<TrialId> best) {
  if (!best) {
    return;
  }
  const PastTrial& winner = past.trials[static_cast<std::size_t>(*best)];
  if (past.modes.size() == 1 && winner.reason == EndReason::kScheduler) {
    past.notes.push_back(fmt::format(
        "Trial {} was stopped early, but has the best last value, by which trials rank here.",
        winner.id));
  }
}

void require_free(const fs::path& directory, const fs::path& source) {
  if (Store::exists(directory)) {
    throw InvalidArgument(directory.native() + " holds an experiment: import into a new directory");
  }
  if (is_ray_experiment(directory) ||
      (is_ray_experiment(source) &&
       (fs::weakly_canonical(fs::absolute(directory)) / "")
           .native()
           .starts_with((fs::canonical(ray_directory_of(source)) / "").native()))) {
    throw InvalidArgument(
        directory.native() +
        " belongs to Ray Tune's experiment, which is never changed: choose another directory");
  }
}

}  // namespace

ImportSummary import_experiment(const fs::path& source, const fs::path& directory,
                                const ImportOptions& options) {
  constexpr std::string_view kOptunaScheme = "sqlite:///";
  const bool is_url = source.native().starts_with(kOptunaScheme);
  PastExperiment past =
      read_source(source.native().substr(is_url ? kOptunaScheme.size() : 0), options);
  if (past.trials.empty()) {
    throw InvalidArgument(source.native() + " holds no trials");
  }
  choose_objectives(past, options);
  require_free(directory, source);
  files::make_directories(directory);
  // The experiment appears whole or not at all.
  const fs::path draft = files::make_unique_directory(directory, ".import-");
  try {
    note_stopped_winner(past, write_experiment(past, layout::normalise(directory), draft));
    for (const fs::directory_entry& entry : fs::directory_iterator(draft)) {
      if (entry.is_regular_file()) {
        fs::copy(entry.path(), directory, fs::copy_options::overwrite_existing);
      }
    }
    fs::rename(layout::private_folder(draft), layout::private_folder(directory));
  } catch (...) {
    fs::remove_all(draft);
    throw;
  }
  fs::remove_all(draft);
  files::sync_directory(directory);
  return {past.tool, std::ssize(past.trials), std::move(past.notes)};
}

std::string image_of_ray_experiment(const fs::path& path) {
  const remote::TemporaryFolder draft;
  write_experiment(read_ray_experiment(path), ray_directory_of(path), draft.path());
  std::string image;
  JournalReader(layout::store_file(draft.path())).read([&](const Journal& journal) {
    image = journal.database().image();
  });
  return image;
}

}  // namespace tunewright
