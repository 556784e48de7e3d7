#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "exec/cluster/relay.h"
#include "exec/cluster/transfer_queue.h"

namespace tunewright {

// Sends commands to the attempts on nodes, each after the checkpoint that it names. A node fetches
// a stub's files from remote storage itself. If it cannot, the driver fetches and sends them.
class RemoteAttempts {
 public:
  // Fills the stub at this path of the experiment with its files. Called from other threads.
  using FetchStub = std::function<void(const std::string& path, const IsCancelled&)>;
  // For an attempt that was stopped before its node had started it.
  using OnCancelled = std::function<void(TrialId trial, std::int64_t attempt)>;

  RemoteAttempts(FetchStub fetch_stub, OnCancelled on_cancelled, std::function<void()> wake);

  // The relay must last until the attempt is forgotten.
  void start(TrialId trial, Relay& relay, command::Start start);
  // Any command but Start. One for an unknown trial is dropped.
  void execute(const Command& command);
  void on_unfetched(TrialId trial, std::int64_t attempt);
  void forget(TrialId trial);
  // Call it after each wait. Throws StorageError if a checkpoint cannot be fetched.
  void send_fetched() { transfers_.deliver_ready(); }

 private:
  struct Attempt {
    Relay* relay = nullptr;
    std::int64_t number = 0;
    std::string directory;
    std::int64_t restores = 0;
    std::optional<Command> restoring;  // the latest command whose checkpoint is a stub
    bool is_stopped = false;
  };

  void fetch_and_send(const Command& command);
  // `stub` is the content of the checkpoint's stub file, or empty.
  static void send(Attempt& attempt, Command command, const std::string& stub);
  void cancel_if_unstarted(const Command& command);

  FetchStub fetch_stub_;
  OnCancelled on_cancelled_;
  std::map<TrialId, Attempt> attempts_;
  TransferQueue transfers_;
};

}  // namespace tunewright
