#include "store/salvage.h"

#include <fmt/format.h>

#include <algorithm>

#include "os/files.h"
#include "store/check.h"
#include "store/damage.h"
#include "store/journal_reader.h"
#include "store/journal_repair.h"
#include "store/layout.h"
#include "store/lock.h"
#include "store/object_files.h"
#include "store/result_file.h"
#include "store/side_files.h"
#include "store/trial_log.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

void require_new_directory(const fs::path& source, const fs::path& target) {
  if (fs::exists(target) && !(fs::is_directory(target) && fs::is_empty(target))) {
    throw InvalidArgument(
        fmt::format("cannot salvage into {}: it exists and is not empty", target.native()));
  }
  if (*fs::weakly_canonical(target).lexically_relative(fs::canonical(source)).begin() != "..") {
    throw InvalidArgument(
        fmt::format("cannot salvage into {}: it lies within the experiment", target.native()));
  }
}

class Salvage {
 public:
  Salvage(fs::path source, fs::path target)
      : source_(std::move(source)), target_(std::move(target)) {
    files::make_directories(layout::object_folder(target_));
    copy_folder(source_, target_);
    copy_objects();
    for (const fs::path& store : layout::stores_in(source_)) {
      salvage_run(store);
    }
    if (layout::stores_in(target_).empty()) {
      throw StorageError(fmt::format(
          "nothing can be salvaged from {}, whose definition is lost. Result.from_path still reads "
          "each trial's result.json",
          source_.native()));
    }
  }

  std::vector<std::string> notes;

 private:
  // A file that cannot be read is one more loss, and no reason to give up.
  void copy_folder(const fs::path& from, const fs::path& to) {
    files::make_directories(to);
    for (const fs::directory_entry& entry : fs::directory_iterator(from)) {
      const fs::path copy = to / entry.path().filename();
      std::error_code error;
      if (entry.is_symlink()) {
        fs::copy_symlink(entry, copy, error);
      } else if (entry.is_regular_file()) {
        fs::copy_file(entry, copy, error);
      } else if (entry.is_directory() && entry.path() != layout::private_folder(source_)) {
        copy_folder(entry, copy);
      }
      if (error == std::errc::io_error || error == std::errc::permission_denied) {
        notes.push_back(fmt::format("Left out {}: {}.", entry.path().native(), error.message()));
      } else if (error) {
        files::fail("write", copy, error.value());
      }
    }
  }

  void copy_objects() {
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(layout::object_folder(source_), ignored)) {
      if (is_intact_object(entry)) {
        fs::copy_file(entry, layout::object_folder(target_) / entry.path().filename());
      } else {
        notes.push_back(fmt::format("Left out the damaged object {}.", entry.path().native()));
      }
    }
  }

  // Each run is written as the latest, and then archived if it was.
  void salvage_run(const fs::path& store) {
    const fs::path copy = layout::store_file(target_);
    if (is_intact_run(store)) {
      JournalReader(store).read([&](const Journal& journal) { journal.database().copy_to(copy); });
    } else if (!rebuild_store(store)) {
      notes.push_back(fmt::format("Left out {}: its definition is lost.", store.native()));
      return;
    }
    if (const auto settings = intact_side_file(store, layout::kPythonSettingsName)) {
      write_side_file(copy, layout::kPythonSettingsName, *settings);
    } else if (fs::exists(side_file(store, layout::kPythonSettingsName))) {
      notes.emplace_back(
          "Left out the damaged tuner.pkl, which Tuner.restore needs. `tunewright resume` and "
          "tune.run(..., resume=True) take the settings from your script.");
    }
    JournalReader(copy).read([&](const Journal& journal) {
      for_each_trial(journal, [&](const TrackedTrial& tracked) { rewrite_logs(journal, tracked); });
    });
    if (store.filename() != layout::kStoreName) {
      Store::archive(target_);
    }
  }

  static std::optional<std::string> intact_side_file(const fs::path& store, const char* name) {
    try {
      return read_side_file(store, name);
    } catch (const DamageError&) {
      return std::nullopt;
    }
  }

  bool rebuild_store(const fs::path& store) {
    const std::string objects = layout::object_folder(target_);
    ScannedRows rows = scan_rows(store, objects);
    if (const auto packed = intact_side_file(store, layout::kDefinitionCopyName)) {
      rows.definition = unpack(*packed, objects).as_map();
    }
    const Map definition = rows.definition;
    if (!definition.number("run_id")) {
      return false;
    }
    const Origin origin = rows.origin.value_or(
        Origin{layout::run_of(store),
               static_cast<std::int64_t>(definition.number("created").value_or(0))});
    const RepairedJournal repaired = repair_journal(std::move(rows), target_);
    notes.insert(notes.end(), repaired.notes.begin(), repaired.notes.end());
    for (const std::string& path : repaired.damaged_checkpoints) {
      if (fs::exists(target_ / path)) {
        files::set_aside(target_ / path);
      }
    }
    files::Folder(layout::private_folder(target_))
        .write(layout::kStoreName, Journal::blank_image(origin));
    Store rebuilt(target_);
    rebuilt.set_definition(definition);
    rebuilt.commit(repaired.facts);
    return true;
  }

  // Afterwards result.json has the journal's results and no others. What it held is kept.
  void rewrite_logs(const Journal& journal, const TrackedTrial& tracked) {
    const TrialPlan& plan = tracked.trial.plan;
    if (!files::is_plain_name(plan.directory)) {
      return;
    }
    const fs::path folder = target_ / plan.directory;
    const LogSettings settings{files::Folder(target_), {.tensorboard = false}};
    TrialLog log(settings);
    std::size_t reports = 0;
    journal.visit_trial(tracked.last, [&](Sequence, const Fact& fact) {
      reports += std::holds_alternative<fact::Reported>(fact.what) ? 1 : 0;
      log.add_past(fact);
    });
    if (has_damaged_results(journal, tracked) || read_results(folder, plan.id).size() > reports) {
      set_logs_aside(folder);
      log.write();
      notes.push_back(fmt::format("Wrote the log files of {} again.", plan.directory));
    }
  }

  fs::path source_;
  fs::path target_;
};

}  // namespace

std::vector<std::string> salvage_experiment(const fs::path& directory, const fs::path& target) {
  const fs::path source = layout::find_experiment(directory);
  if (WriterLock::is_held(source)) {
    throw StorageError(fmt::format("cannot salvage {} while it is running", source.native()));
  }
  const fs::path place = layout::normalise(target);
  require_new_directory(source, place);
  try {
    return Salvage(source, place).notes;
  } catch (...) {
    std::error_code ignored;
    fs::remove_all(place, ignored);
    throw;
  }
}

}  // namespace tunewright
