#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "analysis/experiment.h"
#include "store/remote/object_store.h"

// An experiment's place is a path or a URI.
namespace tunewright {

// The interpreter that serves remote storage and Ray: TUNEWRIGHT_PYTHON, or else python3.
std::string python_program();

struct OpenedPlace {
  std::shared_ptr<ObjectStore> remote;     // null for a local experiment
  std::shared_ptr<Experiment> experiment;  // of a remote one, a copy of the latest published state
};

// Opens the run that select_run gives, and throws as that does.
OpenedPlace open_place(const std::string& place, std::optional<std::int64_t> run = {},
                       const std::string& python = python_program());
// The latest published state of a remote experiment.
OpenedPlace open_remote(const std::shared_ptr<ObjectStore>& store, std::optional<std::int64_t> run);

// By its number, id, name or directory. Throws InvalidArgument if there is none.
TrialId find_trial(const Experiment& experiment, const std::string& word);

// The pickled settings that Python keeps with a run. `path` is as for Experiment, but the store
// need not exist yet. Reading gives nothing if there are none, and throws StorageError for damage.
void write_python_settings(const std::filesystem::path& directory, std::string bytes);
std::optional<std::string> read_python_settings(const std::filesystem::path& path);

// Whether the directory holds an experiment's store. Never throws.
bool is_experiment(const std::filesystem::path& directory);
// An experiment of ours, or one that Ray Tune wrote.
bool is_readable_experiment(const std::filesystem::path& directory);
// Likewise, and the path of that store passes no symbolic link.
bool is_experiment_without_links(const std::filesystem::path& directory);
// A text that changes whenever this store, or this directory's, is written. It is not opened.
std::string store_version(const std::filesystem::path& path);

}  // namespace tunewright
