#include "exec/cluster/node_files.h"

#include <fmt/format.h>

#include "os/clock.h"
#include "os/file_tree.h"
#include "os/host.h"
#include "os/open_file.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

// A smaller checkpoint passes through the driver sooner than a bucket answers.
constexpr std::int64_t kLeastDirectBytes = std::int64_t{1} << 20;
constexpr double kSecondsAfterFailure = 60;
constexpr double kCollectionSeconds = 0.25;

bool is_large(const fs::path& folder) {
  std::int64_t bytes = 0;
  try {
    walk_tree(folder, [&](const TreeEntry& entry) {
      if (entry.kind == TreeEntry::Kind::kFile && bytes < kLeastDirectBytes) {
        bytes += status_of(entry.path).value_or(FileStatus()).size;
      }
      return bytes < kLeastDirectBytes;
    });
  } catch (const fs::filesystem_error&) {
    return false;  // the relay says what it cannot read
  }
  return bytes >= kLeastDirectBytes;
}

}  // namespace

NodeFiles::NodeFiles(Relay& relay, const wire::Open& job, fs::path scratch,
                     std::unique_ptr<Courier> courier, std::function<void()> wake)
    : relay_(relay),
      job_(job),
      scratch_(std::move(scratch)),
      trash_(relay.folders().experiment),
      courier_(std::move(courier)),
      transfers_(std::move(wake)) {}

NodeFiles::~NodeFiles() {
  if (courier_) {
    courier_->cancel();
  }
}

void NodeFiles::restore(TrialId trial, const std::optional<CheckpointRef>& checkpoint,
                        std::function<void(bool)> then) {
  const std::string folder = checkpoint ? local_path(checkpoint->path) : "";
  const bool is_stub = checkpoint && status_of(folder + "/" + kStubFileName);
  if (!is_stub || !can_go_direct()) {
    then(!is_stub);
    return;
  }
  const std::size_t root = checkpoint->path.find(fmt::format("/{}", wire::kRestoredPrefix));
  const std::string path = checkpoint->path.substr(checkpoint->path.find('/', root + 1) + 1);
  transfers_.add(
      trial,
      [this, then = std::move(then)](const TransferQueue::Outcome& outcome) {
        note_failure(outcome.error);
        then(!outcome.is_abandoned && outcome.error.empty());
      },
      std::bind_front(&Courier::fetch, courier_.get(), folder, path));
}

void NodeFiles::save(TrialId trial, const std::optional<StagedCheckpoint>& checkpoint,
                     std::function<void()> then) {
  const bool is_sent = checkpoint && !checkpoint->path.starts_with('/');
  const std::string folder = is_sent ? local_path(checkpoint->path) : "";
  const bool is_direct = is_sent && !checkpoint->foreign && can_go_direct() && is_large(folder);
  const std::string stub = is_direct ? scratch_ / fmt::format("stub-{}", stubs_++) : "";
  transfers_.add(
      trial,
      [=, this, then = std::move(then)](const TransferQueue::Outcome& outcome) {
        if (outcome.is_abandoned) {
          return;
        }
        note_failure(outcome.error);
        if (is_sent) {
          relay_checkpoint(trial, *checkpoint, is_direct && outcome.error.empty() ? stub : folder);
        }
        if (is_direct) {
          relay_.after_queued([stub] { remove_tree(stub); });
        }
        then();
      },
      is_direct ? std::bind_front(&Courier::upload, courier_.get(), folder, stub)
                : TransferQueue::Transfer());
}

void NodeFiles::relay_checkpoint(TrialId trial, const StagedCheckpoint& checkpoint,
                                 const std::string& source) {
  relay_.post_files(source, {.path = checkpoint.path});
  if (!checkpoint.foreign) {
    discard_once_sent(std::exchange(staged_[trial], local_path(checkpoint.path)));
  }
}

void NodeFiles::send_rest(TrialId trial, const std::string& directory) {
  staged_.erase(trial);
  std::error_code ignored;
  for (const auto& found : fs::directory_iterator(local_path(directory), ignored)) {
    const fs::path& entry = found.path();
    const std::string name = entry.filename();
    if (name.starts_with("rank_") && fs::is_directory(entry, ignored)) {
      continue;  // the folder of another worker of this trial
    }
    if (!name.starts_with(kStagingPrefix) && !name.starts_with(wire::kRestoredPrefix) &&
        !name.starts_with(".tunewright")) {
      relay_.post_files(entry, {.path = fs::path(directory) / name,
                                .appends = name == job_.output_file || name == job_.errors_file});
    }
    discard_once_sent(entry);
  }
  relay_.after_queued([folder = local_path(directory)] {
    std::error_code not_empty;
    fs::remove(folder, not_empty);
  });
}

void NodeFiles::tick() {
  transfers_.deliver_ready();
  if (monotonic_seconds() >= collection_due_) {
    trash_.collect();
    collection_due_ = monotonic_seconds() + kCollectionSeconds;
  }
}

void NodeFiles::note_failure(const std::string& error) {
  if (!error.empty() &&
      std::exchange(direct_from_, monotonic_seconds() + kSecondsAfterFailure) == 0) {
    relay_.post(wire::TrialMessage<event::Notice>{
        -1,
        0,
        {fmt::format("Checkpoints of the node {} go through the driver while it cannot reach the "
                     "storage itself: {}",
                     host_name(), error)}});
  }
}

bool NodeFiles::can_go_direct() const { return courier_ && monotonic_seconds() >= direct_from_; }

void NodeFiles::discard_once_sent(const fs::path& path) {
  relay_.after_queued(
      [this, path] { std::ignore = move_to_trash(relay_.folders().experiment, path); });
}

std::string NodeFiles::local_path(const std::string& path) const {
  return relay_.folders().experiment + "/" + path;
}

}  // namespace tunewright
