#include "exec/cluster/remote_attempts.h"

#include <fmt/format.h>

#include "os/open_file.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

// Null for a command without one.
auto* checkpoint_of(auto& command) {
  auto* start = std::get_if<command::Start>(&command.what);
  auto* change = std::get_if<command::Switch>(&command.what);
  auto* restore = start != nullptr    ? &start->restore
                  : change != nullptr ? &change->restore
                                      : nullptr;
  return restore != nullptr && *restore ? &**restore : nullptr;
}

}  // namespace

RemoteAttempts::RemoteAttempts(FetchStub fetch_stub, OnCancelled on_cancelled,
                               std::function<void()> wake)
    : fetch_stub_(std::move(fetch_stub)),
      on_cancelled_(std::move(on_cancelled)),
      transfers_(std::move(wake)) {}

void RemoteAttempts::start(TrialId trial, Relay& relay, command::Start start) {
  attempts_[trial] = {&relay, start.attempt, start.directory};
  execute({trial, std::move(start)});
}

void RemoteAttempts::execute(const Command& command) {
  if (std::holds_alternative<command::Stop>(command.what) ||
      std::holds_alternative<command::Kill>(command.what)) {
    if (const auto found = attempts_.find(command.trial); found != attempts_.end()) {
      found->second.is_stopped = true;
    }
    transfers_.abandon(command.trial);
  }
  const auto found = attempts_.find(command.trial);
  if (found == attempts_.end()) {
    return;
  }
  Attempt& attempt = found->second;
  const Relay::Folders& folders = attempt.relay->folders();
  const CheckpointRef* checkpoint = checkpoint_of(command);
  // Read at once, since a fetch for another trial may remove it.
  const std::string stub = checkpoint != nullptr && fetch_stub_
                               ? read_small_file(std::filesystem::path(folders.experiment) /
                                                 checkpoint->path / kStubFileName)
                               : "";
  if (!stub.empty() && folders.is_shared) {
    fetch_and_send(command);
    return;
  }
  if (!stub.empty()) {
    attempt.restoring = command;
  }
  send(attempt, command, stub);
}

void RemoteAttempts::on_unfetched(TrialId trial, std::int64_t attempt) {
  const auto found = attempts_.find(trial);
  if (found != attempts_.end() && found->second.number == attempt && found->second.restoring) {
    const Command command = *std::exchange(found->second.restoring, std::nullopt);
    found->second.is_stopped ? cancel_if_unstarted(command) : fetch_and_send(command);
  }
}

void RemoteAttempts::forget(TrialId trial) {
  attempts_.erase(trial);
  transfers_.abandon(trial);
}

void RemoteAttempts::fetch_and_send(const Command& command) {
  transfers_.add(
      command.trial,
      [this, command](const TransferQueue::Outcome& outcome) {
        if (outcome.is_abandoned) {
          cancel_if_unstarted(command);
        } else if (outcome.error.empty()) {
          send(attempts_.at(command.trial), command, "");
        } else {
          cancel_if_unstarted(command);
          throw StorageError(outcome.error);
        }
      },
      std::bind_front(fetch_stub_, checkpoint_of(command)->path));
}

void RemoteAttempts::send(Attempt& attempt, Command command, const std::string& stub) {
  Relay& relay = *attempt.relay;
  if (CheckpointRef* checkpoint = checkpoint_of(command);
      checkpoint && !relay.folders().is_shared) {
    const std::filesystem::path path = checkpoint->path;
    checkpoint->path =
        fmt::format("{}/{}{}-{}/{}", attempt.directory, wire::kRestoredPrefix, attempt.number,
                    attempt.restores++, (path.is_absolute() ? path.filename() : path).native());
    if (stub.empty()) {
      relay.post_files(relay.folders().experiment / path, {.path = checkpoint->path});
    } else {
      relay.post(wire::FileChunk{.path = checkpoint->path + "/" + kStubFileName,
                                 .bytes = stub,
                                 .mode = 0600,
                                 .is_first = true,
                                 .is_last = true});
    }
  }
  std::visit(
      [&]<typename What>(What& what) {
        relay.post(wire::TrialMessage<What>{command.trial, 0, std::move(what)});
      },
      command.what);
}

void RemoteAttempts::cancel_if_unstarted(const Command& command) {
  if (const auto* start = std::get_if<command::Start>(&command.what);
      start != nullptr && attempts_.erase(command.trial) > 0) {
    on_cancelled_(command.trial, start->attempt);
  }
}

}  // namespace tunewright
