#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "store/journal.h"
#include "store/lock.h"

// Creating, verifying, upgrading and archiving an experiment's SQLite file, for its one writer.
namespace tunewright {

// Throws unless a driver may go on with the existing store. Gives warnings for the user.
std::vector<std::string> verify_for_writing(const std::filesystem::path& experiment);

// Opens the store for writing, after creating a missing one or upgrading one of an older format.
Journal open_in_present_format(const std::filesystem::path& experiment, const WriterLock& lock);

// See Store::archive and Store::unarchive.
void archive_store(const std::filesystem::path& experiment, const WriterLock& lock);
void unarchive_store(const std::filesystem::path& store, const WriterLock& lock);

}  // namespace tunewright
