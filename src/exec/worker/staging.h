#pragma once

#include <cstdint>
#include <string>

// How a worker gets a checkpoint onto disk before it reports it. A full or read-only disk gives
// StorageError, any other failure Error.
namespace tunewright {

// The folder for an attempt's staged checkpoint. `index` counts them from 0.
std::string staging_path(const std::string& trial_directory, std::int64_t attempt,
                         std::int64_t index);

// A new path in `folder` for a file that will be renamed once it is whole. Other processes, on
// other machines too, get other paths.
std::string make_draft_path(const std::string& folder);

void make_empty_directory(const std::string& path);
// Copies a directory's contents, as walk_tree lists them. The source may hold the staging folder
// itself.
void copy_to_staging(const std::string& source, const std::string& staging);
// Flushes a file, or a directory with all in it, to the disk. A missing path is not an error.
void sync_tree(const std::string& path);
// Never throws.
void remove_tree(const std::string& path);

}  // namespace tunewright
