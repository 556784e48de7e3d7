#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

// Where an experiment's own files are. See docs/store-format.md.
namespace tunewright::layout {

using Path = std::filesystem::path;

inline constexpr const char* kPrivateFolder = ".tunewright";
inline constexpr const char* kStoreName = "store.db";
inline constexpr const char* kUnsettledName = "unsettled";
inline constexpr const char* kCommitMarkName = "committed";
inline constexpr const char* kDefinitionCopyName = "definition";
inline constexpr const char* kPythonSettingsName = "tuner.pkl";
inline constexpr const char* kStateFilePrefix = "experiment_state-";

inline Path private_folder(const Path& experiment) { return experiment / kPrivateFolder; }
inline Path store_file(const Path& experiment) { return private_folder(experiment) / kStoreName; }
inline Path lock_file(const Path& experiment) { return private_folder(experiment) / "lock"; }
inline Path object_folder(const Path& experiment) { return private_folder(experiment) / "objects"; }
// The inverse of store_file and archive_file.
inline Path experiment_of(const Path& store) { return store.parent_path().parent_path(); }

// SQLite's files beside a store.
inline Path log_of(const Path& store) { return store.native() + "-wal"; }
inline Path shared_memory_of(const Path& store) { return store.native() + "-shm"; }

// The runs in one directory are numbered from 1. All but the latest are archived.
Path archive_file(const Path& experiment, std::int64_t run);
// By rising number.
std::vector<std::int64_t> archived_runs(const Path& experiment);

// The archives by rising number, then the latest run's store, as far as they exist.
std::vector<Path> stores_in(const Path& experiment);
// An archive's number, or for the latest run's store the number that a new one gets.
std::int64_t run_of(const Path& store);

// Absolute, without "." and without a trailing slash.
Path normalise(const Path& path);

// Writes the experiment_state-<date>.json that stands for a run.
void write_state_file(const Path& experiment, std::int64_t run, std::int64_t unix_time);
// The store that an experiment's directory, a state file or a store's own path stands for. Throws
// StorageError if there is none.
Path find_store(const Path& path);
// The directory for such a path, even if only archives are left in it.
Path find_experiment(const Path& path);

}  // namespace tunewright::layout
