#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "model/fact.h"
#include "os/files.h"
#include "store/checkpoint_storage.h"
#include "store/store.h"

namespace tunewright {

// Keeps checkpoint folders consistent with the store. Before a commit, an intent file lists every
// folder that the commit adds or discards. After the commit, or after a kill, the listed folders
// that the store does not hold are removed. A user's own folders are never listed, and so are safe.
// No rename waits for the disk, so after a power cut a held checkpoint may be at its other name.
class CheckpointKeeper {
 public:
  // Repairs what a killed writer or a power cut left. Both arguments must outlive the keeper.
  CheckpointKeeper(const Store& store, CheckpointStorage& storage);

  // Before the facts are committed: publishes their checkpoints.
  void prepare(std::span<const Fact> facts);
  // After the commit: removes the folders that it discarded.
  void finish();

 private:
  struct ChangingFolder {
    TrialId owner = 0;
    std::string path;
    bool is_discarded = false;
  };

  [[nodiscard]] bool is_ours_to_delete(const fact::Discarded& discarded,
                                       std::span<const Fact> facts) const;
  void write_intent_file();
  void read_intent_file();
  void recover_misplaced();
  void recover_staged(TrialId owner, const std::set<std::string>& missing);
  void remove_unless_held(const ChangingFolder& folder);
  void remove_staged(const std::string& directory);

  const Store& store_;
  CheckpointStorage& storage_;
  files::Folder private_folder_;
  std::vector<ChangingFolder> unsettled_;
};

}  // namespace tunewright
