#pragma once

#include <cstdint>
#include <string>

#include "os/cancellation.h"
#include "os/disk_sync.h"
#include "os/file_tree.h"

// How a worker gets a checkpoint onto disk before it reports it. A full or read-only disk gives
// StorageError, any other failure Error.
namespace tunewright {

// The folder for an attempt's staged checkpoint. `index` counts them from 0.
std::string staging_path(const std::string& trial_directory, std::int64_t attempt,
                         std::int64_t index);

// A new path in `folder` for a file that will be renamed once it is whole. Other processes, on
// other machines too, get other paths.
std::string make_draft_path(const std::string& folder);

// How the folders in a trial's directory begin that a checkpoint is written to before it is moved.
inline constexpr const char* kCheckpointDraftPrefix = ".staging-draft-";

// Whether the engine gives checkpoints such a name, as it does checkpoint_000003 or checkpoint_7_2.
bool is_checkpoint_name(const std::string& name);

void make_empty_directory(const std::string& path);
// Copies a file, or a directory's contents as walk_tree lists them. The directory may hold the
// staging folder itself.
void copy_to_staging(const std::string& source, const std::string& staging,
                     const IsCancelled& is_cancelled = never_cancelled);
// Renames a directory to the empty staging folder, and leaves an empty one in its place. False,
// with nothing changed, if it has to be copied: it lies on another file system, or holds anything
// but folders and files with a single name.
bool rename_to_staging(const std::string& source, const std::string& staging);
// Moves to the trash what an attempt that has ended may have been saving.
void discard_unreported(const std::string& experiment, const std::string& staging);

}  // namespace tunewright
