#pragma once

#include "model/fact.h"
#include "os/files.h"
#include "store/store.h"

// The files that a scheduler writes in the experiment's directory. A line is written after its
// commit, so a file may lag behind the journal but is never ahead of it.
namespace tunewright::scheduler_log {

// Throws StorageError unless the line names plain files that are not hidden.
void check(const files::Folder& experiment, const fact::Logged& logged);
void append(const files::Folder& experiment, const fact::Logged& logged);
// Adds the committed lines that are missing. What earlier runs wrote stays.
void repair(const files::Folder& experiment, const Store& store);

}  // namespace tunewright::scheduler_log
