#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "exec/cluster/agent.h"
#include "exec/cluster/relay.h"
#include "exec/cluster/transfer_queue.h"
#include "os/trash.h"

namespace tunewright {

// The files of trials on a node that lacks the driver's disk. Large checkpoints go straight to
// remote storage if the node can reach that, and all else goes through the relay.
class NodeFiles {
 public:
  // The courier may be null. The references must outlive this object.
  NodeFiles(Relay& relay, const wire::Open& job, std::filesystem::path scratch,
            std::unique_ptr<Courier> courier, std::function<void()> wake);
  ~NodeFiles();
  NodeFiles(const NodeFiles&) = delete;
  NodeFiles& operator=(const NodeFiles&) = delete;

  // Calls `then` once the checkpoint is on this disk, with false if it will not be.
  void restore(TrialId trial, const std::optional<CheckpointRef>& checkpoint,
               std::function<void(bool is_there)> then);
  // Calls `then` after the trial's earlier calls, once the driver is sure to get the checkpoint.
  void save(TrialId trial, const std::optional<StagedCheckpoint>& checkpoint,
            std::function<void()> then);
  // For a trial that is to stop. An unfinished `save` is dropped: the driver would refuse it.
  void abandon(TrialId trial) { transfers_.abandon(trial); }
  // Sends and removes what a trial has left in its directory.
  void send_rest(TrialId trial, const std::string& directory);
  // Call it often.
  void tick();

 private:
  void relay_checkpoint(TrialId trial, const StagedCheckpoint& checkpoint,
                        const std::string& source);
  void note_failure(const std::string& error);
  [[nodiscard]] bool can_go_direct() const;
  void discard_once_sent(const std::filesystem::path& path);
  [[nodiscard]] std::string local_path(const std::string& path) const;

  Relay& relay_;
  const wire::Open& job_;
  std::filesystem::path scratch_;
  TrashCollector trash_;
  double collection_due_ = 0;
  std::map<TrialId, std::string>
      staged_;  // each trial's latest checkpoint, which it may still read
  std::unique_ptr<Courier> courier_;
  double direct_from_ = 0;  // after a failure, the relay is used until then
  std::int64_t stubs_ = 0;
  TransferQueue transfers_;
};

}  // namespace tunewright
