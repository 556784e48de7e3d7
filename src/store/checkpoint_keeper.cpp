#include "store/checkpoint_keeper.h"

#include <algorithm>
#include <map>

#include "base/checksum.h"
#include "os/open_file.h"
#include "os/trash.h"
#include "store/layout.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

bool is_staged_name(const std::string& name) { return name.starts_with(".staging-"); }

const fact::Saved* staged_in(const Fact& fact) {
  const auto* saved = std::get_if<fact::Saved>(&fact.what);
  return saved != nullptr && !saved->staged.empty() && !saved->checkpoint.foreign ? saved : nullptr;
}

}  // namespace

CheckpointKeeper::CheckpointKeeper(const Store& store, CheckpointStorage& storage)
    : store_(store), storage_(storage), private_folder_(layout::private_folder(store.directory())) {
  recover_misplaced();
  read_intent_file();
  finish();
  for (const Trial& trial : store.unfinished()) {
    if (trial.state.attempt > 0 && !trial.plan.directory.empty()) {
      remove_staged(trial.plan.directory);
    }
  }
}

void CheckpointKeeper::prepare(std::span<const Fact> facts) {
  // Folders left by a failed commit may be absent from the store, as after a kill.
  for (ChangingFolder& folder : unsettled_) {
    folder.is_discarded = true;
  }
  const std::size_t earlier = unsettled_.size();
  for (const Fact& fact : facts) {
    const auto* discarded = std::get_if<fact::Discarded>(&fact.what);
    if (const fact::Saved* saved = staged_in(fact)) {
      unsettled_.push_back({saved->checkpoint.key.owner, saved->checkpoint.path});
    } else if (discarded != nullptr && is_ours_to_delete(*discarded, facts)) {
      unsettled_.push_back({discarded->key.owner, discarded->path, true});
    }
  }
  if (unsettled_.size() == earlier) {
    return;
  }
  write_intent_file();
  for (const Fact& fact : facts) {
    if (const fact::Saved* saved = staged_in(fact)) {
      storage_.publish(saved->staged, saved->checkpoint.path);
    }
  }
}

void CheckpointKeeper::finish() {
  if (unsettled_.empty()) {
    return;
  }
  for (const ChangingFolder& folder : unsettled_) {
    if (folder.is_discarded) {
      remove_unless_held(folder);
    }
  }
  unsettled_.clear();
  private_folder_.remove(layout::kUnsettledName);
}

bool CheckpointKeeper::is_ours_to_delete(const fact::Discarded& discarded,
                                         std::span<const Fact> facts) const {
  const auto is_foreign = [&](const CheckpointRef& checkpoint) {
    return checkpoint.key == discarded.key && checkpoint.foreign;
  };
  const auto saves_foreign = [&](const Fact& fact) {
    const auto* saved = std::get_if<fact::Saved>(&fact.what);
    return saved != nullptr && is_foreign(saved->checkpoint);
  };
  return files::is_inner_path(discarded.path) && std::ranges::none_of(facts, saves_foreign) &&
         std::ranges::none_of(store_.checkpoints(discarded.key.owner), is_foreign,
                              &StoredCheckpoint::checkpoint);
}

void CheckpointKeeper::write_intent_file() {
  List folders;
  for (const ChangingFolder& folder : unsettled_) {
    folders.items.emplace_back(Map{{"owner", folder.owner}, {"path", folder.path}});
  }
  std::string packed;
  pack(packed, Value(std::move(folders)));
  private_folder_.write(layout::kUnsettledName, with_checksum(std::move(packed)));
}

void CheckpointKeeper::read_intent_file() {
  const auto packed = files::read(private_folder_.path() / layout::kUnsettledName);
  if (!packed) {
    return;
  }
  try {
    const Value folders = unpack(without_checksum(*packed).value_or(""));
    for (const Value& folder : folders.as_list().items) {
      unsettled_.push_back(
          {folder.as_map()["owner"].as_int(), folder.as_map()["path"].as_string(), true});
    }
  } catch (const InvalidArgument&) {
    // The file is damaged or of format 1, or its writer died within it. No folder is removed.
    unsettled_.clear();
  }
}

// A checkpoint is still staged if its commit reached the disk before its rename did. It is in the
// trash, and whole, if that rename reached the disk before the commit that discarded it.
void CheckpointKeeper::recover_misplaced() {
  const std::filesystem::path& experiment = store_.directory();
  std::map<TrialId, std::set<std::string>> missing;
  for (const auto& [checkpoint, score] : store_.checkpoints()) {
    if (!checkpoint.foreign && files::is_inner_path(checkpoint.path) &&
        !status_of(experiment / checkpoint.path)) {
      missing[checkpoint.key.owner].insert(checkpoint.path);
    }
  }
  for (const auto& [owner, paths] : missing) {
    recover_staged(owner, paths);
    for (const std::string& path : paths) {
      const auto trashed = find_in_trash(experiment, path);
      if (trashed && !status_of(experiment / path) &&
          status_of((experiment / path).parent_path())) {
        storage_.publish(trashed->lexically_relative(experiment), path);
      }
    }
  }
}

void CheckpointKeeper::recover_staged(TrialId owner, const std::set<std::string>& missing) {
  const std::string directory = std::filesystem::path(*missing.begin()).parent_path();
  if (directory.empty() || std::ranges::none_of(storage_.list(directory), is_staged_name)) {
    return;
  }
  std::map<std::string, std::string> staged_by_path;
  store_.replay_trial(owner, [&](const Fact& fact) {
    if (const fact::Saved* saved = staged_in(fact)) {
      staged_by_path[saved->checkpoint.path] = saved->staged;
    }
  });
  for (const auto& [path, staged] : staged_by_path) {
    if (missing.contains(path) && status_of(store_.directory() / staged)) {
      storage_.publish(staged, path);
    }
  }
}

void CheckpointKeeper::remove_unless_held(const ChangingFolder& folder) {
  const auto is_there = [&](const StoredCheckpoint& kept) {
    return kept.checkpoint.path == folder.path;
  };
  if (files::is_inner_path(folder.path) &&
      std::ranges::none_of(store_.checkpoints(folder.owner), is_there)) {
    storage_.remove(folder.path);
  }
}

void CheckpointKeeper::remove_staged(const std::string& directory) {
  const std::string prefix = directory + '/';
  for (const std::string& name : storage_.list(directory)) {
    if (is_staged_name(name)) {
      storage_.remove(prefix + name);
    }
  }
}

}  // namespace tunewright
