#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/fact.h"
#include "os/files.h"
#include "store/checkpoint_storage.h"
#include "store/store.h"

namespace tunewright {

// Keeps checkpoint folders in step with the store. Before a commit it notes every folder that the
// commit adds or discards; afterwards, or after a kill, it removes those that the store does not
// hold. So it never has to guess from a name whether a folder is its own or the user's.
class CheckpointKeeper {
 public:
  // Removes what a killed writer left. Both arguments must outlive it.
  CheckpointKeeper(const Store& store, CheckpointStorage& storage);

  // Before the facts are committed: publishes their checkpoints.
  void prepare(std::span<const Fact> facts);
  // After the commit: removes the folders that it discarded.
  void finish();

 private:
  struct Unsettled {
    TrialId owner = 0;
    std::string path;
    bool is_discarded = false;
  };

  [[nodiscard]] bool is_ours_to_delete(const fact::Discarded& discarded,
                                       std::span<const Fact> facts) const;
  void note();
  void load_note();
  void remove_unless_held(const Unsettled& folder);
  void remove_staged(const std::string& directory);

  const Store& store_;
  CheckpointStorage& storage_;
  files::Folder private_folder_;
  std::vector<Unsettled> unsettled_;
};

}  // namespace tunewright
