#include "exec/worker/worker.h"

#include <fmt/format.h>

#include <cstdio>
#include <ctime>
#include <filesystem>

#include "base/real_number.h"
#include "base/values.h"
#include "exec/worker/staging.h"
#include "os/clock.h"
#include "os/descriptor.h"
#include "os/files.h"
#include "os/open_file.h"
#include "os/process.h"
#include "os/system_error.h"
#include "os/trash.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

// The part of `path` below `directory`: empty for the directory itself, nothing if it is outside.
std::optional<std::string> below(const std::string& directory, const std::string& path) {
  if (path == directory) {
    return "";
  }
  if (path.starts_with(directory) && path[directory.size()] == '/') {
    return path.substr(directory.size() + 1);
  }
  return std::nullopt;
}

// Likewise, also if only one of the two is named through a link, as a working directory never is.
std::optional<std::string> within(const std::string& directory, const std::string& path) {
  if (std::optional<std::string> part = below(directory, path)) {
    return part;
  }
  std::error_code error;
  const std::string resolved = std::filesystem::canonical(directory, error);
  return error ? std::nullopt : below(resolved, std::filesystem::weakly_canonical(path, error));
}

std::optional<std::uint64_t> inode_of(const std::string& path) {
  const std::optional<FileStatus> status = status_of(path);
  return status ? std::optional(status->inode) : std::nullopt;
}

}  // namespace

Worker::Worker(DriverLink& link, std::function<void()> on_signal)
    : link_(link), on_signal_(std::move(on_signal)) {}

std::optional<wire::Message> Worker::receive() {
  std::optional<wire::Message> message = link_.receive();
  if (!message && on_signal_) {
    on_signal_();
  }
  return message;
}

bool Worker::await_trial() {
  std::optional<wire::Message> message;
  // Skip commands that were meant for the previous attempt.
  while (!message || !std::holds_alternative<wire::Assign>(*message)) {
    message = receive();
    if (message && std::holds_alternative<command::Kill>(*message)) {
      return false;
    }
  }
  trial_ = std::get<wire::Assign>(std::move(*message));
  const wire::Setup& setup = link_.setup();
  directory_ = setup.experiment + "/" + trial_.directory;
  stamper_ = {.trial_id = trial_.id,
              .pid = own_process_id(),
              .hostname = setup.hostname,
              .node_ip = setup.node_ip};
  experiment_inode_ = inode_of(setup.experiment);
  staged_ = 0;
  latest_inode_.reset();
  is_awaiting_ = false;
  stop_.reset();
  resume_from(trial_.restore ? trial_.restore->counters : Counters());
  return true;
}

std::string Worker::locate(const CheckpointRef& checkpoint) const {
  std::filesystem::path path = std::filesystem::path(link_.setup().experiment) / checkpoint.path;
  if (const Value* entry =
          checkpoint.note.is_map() ? checkpoint.note.as_map().find("entry") : nullptr) {
    path /= entry->as_string();
  }
  return path;
}

void Worker::redirect_output() const {
  std::fflush(stdout);
  const Descriptor output = open_log(trial_.output);
  redirect(kStandardOutput, output);
  if (trial_.errors == trial_.output) {
    redirect(kStandardError, output);
  } else {
    redirect(kStandardError, open_log(trial_.errors));
  }
}

void Worker::resume_from(const Counters& totals) {
  stamper_.totals = totals;
  stamper_.since_restore = {};
  resumed_at_ = monotonic_seconds();
}

std::string Worker::staging() const { return staging_path(directory_, trial_.attempt, staged_); }

// The driver stops the run within moments. Until then the path may be another experiment's.
void Worker::require_in_place() const {
  const std::string& experiment = link_.setup().experiment;
  if (experiment_inode_ && inode_of(experiment) != experiment_inode_) {
    throw StorageError(fmt::format("the experiment {} was moved or removed", experiment));
  }
}

std::string Worker::open_staging() {
  require_in_place();
  // The background is usually done by now. If not, a trial must not save faster than it deletes.
  empty_trash_from(link_.setup().experiment, directory_, [this] { return is_stopped(); });
  std::string path = staging();
  make_empty_directory(path);
  return path;
}

StagedCheckpoint Worker::seal(const std::string& saved, std::string name) {
  const std::string& experiment = link_.setup().experiment;
  const std::string folder = staging();
  const std::optional<std::string> entry = below(folder, saved);
  const IsCancelled is_cancelled = [this] { return is_stopped(); };
  // Many writers, std::ofstream among them, cut a file short without a word when the disk fills.
  if (entry && has_less_room_than(folder, 1)) {
    remove_tree(folder);
    throw_write_error("write a checkpoint in " + directory_, ENOSPC);
  }
  if (!entry) {
    remove_tree(folder);
    sync_tree(saved, is_cancelled);
    return {.path = within(experiment, saved).value_or(saved), .foreign = true};
  }
  sync_tree(folder, is_cancelled);
  if (!stop_) {
    files::sync_directory(directory_);  // a resume after a power cut may look for this name
    latest_inode_ = inode_of(folder);
  }
  StagedCheckpoint staged{.path = *below(experiment, folder), .name = std::move(name)};
  if (!entry->empty()) {
    staged.note = Map{{"entry", *entry}};
  }
  return staged;
}

StagedCheckpoint Worker::stage_copy(const std::string& source, std::string name) {
  std::error_code ignored;
  const bool is_file = std::filesystem::is_regular_file(source, ignored);
  const std::string folder = open_staging();
  copy_to_staging(source, folder, [this] { return is_stopped(); });
  const std::filesystem::path entry = std::filesystem::path(source).filename();
  return seal(is_file ? (folder / entry).native() : folder, std::move(name));
}

void Worker::require_movable(const std::string& directory) const {
  namespace fs = std::filesystem;
  const auto refuse = [&](std::string_view reason) {
    throw InvalidArgument(fmt::format("cannot move the checkpoint {}: {}", directory, reason));
  };
  std::error_code error;
  if (!fs::is_directory(directory, error)) {
    refuse("it is not an existing directory");
  }
  if (within(directory, directory_) || within(directory, fs::current_path(error))) {
    refuse("it is or holds the trial's directory or the working directory; use a new folder");
  }
  const auto overlaps = [&](const std::string& other) {
    return !other.empty() && (within(other, directory) || within(directory, other));
  };
  bool is_stored = overlaps(find_latest_checkpoint()) ||
                   (trial_.restore && overlaps(locate({.path = trial_.restore->path})));
  for (fs::path folder = directory; folder.has_relative_path(); folder = folder.parent_path()) {
    is_stored |= is_checkpoint_name(folder.filename()) &&
                 fs::exists(folder.parent_path().parent_path() / ".tunewright", error);
  }
  if (is_stored) {
    refuse("that is the place of a stored checkpoint; report it without moving it");
  }
  const std::string& experiment = link_.setup().experiment;
  if (const std::optional<std::string> part = within(experiment, directory);
      part && !within(directory_, directory)) {
    const fs::path top = fs::path(experiment) / part->substr(0, part->find('/'));
    if (top.filename() == ".tunewright" || fs::exists(top / "params.json", error) ||
        fs::exists(top / "params.pkl", error)) {
      refuse("it belongs to another trial or to the experiment's store");
    }
  }
  if (fs::is_empty(directory, error)) {
    refuse("it is empty, as each report leaves it; save to it again first");
  }
}

StagedCheckpoint Worker::stage_move(const std::string& source, std::string name) {
  std::error_code error;
  const std::filesystem::path resolved = std::filesystem::canonical(source, error);
  const std::string directory = error ? source : resolved.native();
  require_movable(directory);
  if (const std::string folder = open_staging(); rename_to_staging(directory, folder)) {
    return seal(folder, std::move(name));
  }
  StagedCheckpoint copy = stage_copy(directory, std::move(name));
  error = try_remove_contents(directory, [this] { return is_stopped(); });
  if (error && !stop_) {
    throw_system_error(fmt::format("empty {} after copying it", directory), error.value());
  }
  return copy;
}

// The driver drops whatever a trial sends after a Stop, so a save need not be finished then.
bool Worker::is_stopped() {
  if (const std::optional<wire::Message> message = stop_ ? std::nullopt : link_.try_receive()) {
    const auto* stop = std::get_if<command::Stop>(&*message);
    stop_ = stop != nullptr ? *stop : command::Stop{};
  }
  return stop_.has_value();
}

bool Worker::discard_if_stopped() {
  if (stop_) {
    std::ignore = move_to_trash(link_.setup().experiment, staging());
  }
  return stop_.has_value();
}

// The engine renames a staged checkpoint to publish it, so it is found again by its inode.
std::string Worker::find_latest_checkpoint() const {
  std::error_code ignored;
  if (latest_inode_) {
    for (const auto& entry : std::filesystem::directory_iterator(directory_, ignored)) {
      if (inode_of(entry.path()) == latest_inode_) {
        return entry.path();
      }
    }
  }
  return {};
}

void Worker::check_objectives(Map& result) const {
  for (const std::string& metric : link_.setup().objectives) {
    // An integer of over 64 bits stays exact, as an object, unless it has to be ranked.
    if (Value* own = result.find(metric); own != nullptr && own->is_opaque()) {
      const std::optional<double> number = real_number(*own);
      *own = number ? Value(*number) : *own;
    }
    const Value* value = result.find_flat(metric);
    if (value != nullptr && !value->is_null() && !value->number()) {
      throw InvalidArgument(fmt::format("the objective '{}' must be a single number, not {}",
                                        metric, type_name(*value)));
    }
  }
}

Worker::Order Worker::report(Map result, const Stager& stage) {
  // A signal handler that threw may have left the previous report unanswered.
  await_order();
  if (stop_) {
    return *stop_;
  }
  const double seconds = monotonic_seconds() - resumed_at_;
  wire::check_limits(result, "report");
  check_objectives(result);
  std::optional<StagedCheckpoint> checkpoint = stage ? stage() : std::nullopt;
  stamper_.stamp(result, seconds, std::time(nullptr));
  const bool carries_staging = checkpoint && !checkpoint->foreign;
  return exchange(event::Reported{std::move(result), std::move(checkpoint)}, carries_staging);
}

Worker::Order Worker::saved(std::optional<StagedCheckpoint> checkpoint) {
  const bool carries_staging = checkpoint && !checkpoint->foreign;
  return exchange(event::Saved{std::move(checkpoint)}, carries_staging);
}

void Worker::send_final_checkpoint(StagedCheckpoint checkpoint) {
  if (!discard_if_stopped()) {
    link_.send(event::Saved{std::move(checkpoint)});
  }
}

void Worker::send_notice(std::string text) { link_.send(event::Notice{std::move(text)}); }

Worker::Order Worker::exchange(wire::Message message, bool carries_staging) {
  if (discard_if_stopped()) {
    return await_order();
  }
  link_.send(std::move(message));
  staged_ += carries_staging ? 1 : 0;
  is_awaiting_ = true;
  Order order = await_order();
  resumed_at_ = monotonic_seconds();
  return order;
}

Worker::Order Worker::await_order() {
  while (is_awaiting_) {
    std::optional<wire::Message> message = receive();
    if (!message) {
      continue;
    }
    is_awaiting_ = false;
    if (auto* change = std::get_if<command::Switch>(&*message)) {
      trial_.config = change->config;
      trial_.restore = change->restore;
      resume_from(trial_.restore ? trial_.restore->counters : Counters());
      return std::move(*change);
    }
    if (std::holds_alternative<command::Save>(*message)) {
      return command::Save{};
    }
    if (const auto* stop = std::get_if<command::Stop>(&*message)) {
      stop_ = *stop;
    } else if (!std::holds_alternative<command::Continue>(*message)) {
      stop_.emplace();
    }
  }
  return stop_ ? Order(*stop_) : command::Continue{};
}

void Worker::finish(std::optional<Failure> failure, bool is_reusable) {
  std::fflush(stdout);
  link_.send(wire::Done{std::move(failure), monotonic_seconds(), is_reusable});
}

}  // namespace tunewright
