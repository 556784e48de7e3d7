#include "exec/cluster/relay.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "exec/worker/staging.h"
#include "os/clock.h"
#include "os/file_tree.h"
#include "os/open_file.h"
#include "os/socket.h"
#include "os/system_error.h"
#include "os/wait.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kChunkSize = std::size_t{1} << 20;
constexpr std::string_view kObjectsPrefix = ".tunewright/objects/";
constexpr double kLastMessageSeconds = 5;

wire::Relayed unreadable_notice(const std::string& path) {
  return wire::TrialMessage<event::Notice>{
      -1, 0, {path + " was not sent from its node, since it may not be read."}};
}

}  // namespace

Relay::Relay(Poller& poller, Descriptor input, Descriptor output, std::function<void()> on_readable)
    : poller_(poller), input_(std::move(input)), output_(std::move(output)) {
  make_nonblocking(input_);
  make_nonblocking(output_);
  poller_.add(input_.get(), std::move(on_readable));
}

Relay::~Relay() {
  poller_.remove(input_.get());
  poller_.remove(output_.get());
  shut_down(output_);
  if (!download_.draft.empty()) {
    std::remove(download_.draft.c_str());
  }
}

void Relay::set_folders(Folders folders) {
  folders_ = std::move(folders);
  decoder_.set_object_folder(ObjectFiles(folders_.experiment).path());
}

void Relay::post(wire::Relayed message) {
  std::string frame;
  wire::append_frame(frame, wire::to_relayed_frame(std::move(message)),
                     folders_.experiment.empty() ? nullptr : this);
  queue_.emplace_back(std::move(frame));
}

void Relay::post_first(wire::Relayed message) {
  wire::append_frame(unsent_, wire::to_relayed_frame(std::move(message)));
}

void Relay::keep(const Opaque& object) {
  ObjectFiles(folders_.experiment).keep(object);
  const std::string path = std::string(kObjectsPrefix) + object.digest;
  if (!folders_.is_shared && known_objects_.insert(path).second) {
    post_files(folders_.experiment + "/" + path, {.path = path});
  }
}

void Relay::post_files(const std::string& source, const wire::FileChunk& destination) {
  std::error_code ignored;
  if (fs::is_regular_file(source, ignored)) {
    queue_.emplace_back(Upload{source, destination});
  } else if (fs::is_directory(source, ignored)) {
    post_folder(source, destination);
  }
}

void Relay::post_folder(const std::string& source, const wire::FileChunk& destination) {
  const auto post_entry = [&](const TreeEntry& entry) {
    wire::FileChunk chunk = destination;
    chunk.path += entry.relative.empty() ? "" : "/" + entry.relative.native();
    if (entry.kind == TreeEntry::Kind::kFile) {
      queue_.emplace_back(Upload{entry.path, std::move(chunk)});
      return true;
    }
    chunk.is_folder = entry.kind == TreeEntry::Kind::kFolder;
    if (!chunk.is_folder) {
      chunk.link_target = fs::read_symlink(entry.path);
    } else if (!open_to_read(entry.path) && errno == EACCES) {
      post(unreadable_notice(chunk.path));
      return false;
    }
    post(std::move(chunk));
    return true;
  };
  if (post_entry({.kind = TreeEntry::Kind::kFolder, .path = source})) {
    walk_tree(source, post_entry);
  }
}

void Relay::after_queued(std::function<void()> action) { queue_.emplace_back(std::move(action)); }

void Relay::flush() {
  IoResult written;
  while (refill() && (written = write_some(output_.get(), unsent_)).bytes > 0) {
    unsent_.erase(0, written.bytes);
  }
  if (written.is_closed) {
    // The other end has gone. The next read reports that.
    unsent_.clear();
    queue_.clear();
  }
  if (std::exchange(is_backed_up_, !unsent_.empty()) == is_backed_up_) {
    return;
  }
  if (is_backed_up_) {
    poller_.add(output_.get(), [this] { flush(); });
    poller_.want_write(output_.get(), true);
  } else {
    poller_.remove(output_.get());
  }
}

void Relay::send_last(wire::Relayed message) {
  queue_.clear();
  post(std::move(message));
  const double deadline = monotonic_seconds() + kLastMessageSeconds;
  for (flush(); is_backed_up_ && monotonic_seconds() < deadline; flush()) {
    wait_until_writable(output_.get(), deadline - monotonic_seconds());
  }
}

// False if there is nothing to send.
bool Relay::refill() {
  while (unsent_.size() < kChunkSize && !queue_.empty()) {
    if (const auto* frame = std::get_if<std::string>(&queue_.front())) {
      unsent_ += *frame;
    } else if (const auto* action = std::get_if<std::function<void()>>(&queue_.front())) {
      (*action)();
    } else if (!append_chunk(std::get<Upload>(queue_.front()))) {
      continue;
    }
    queue_.pop_front();
  }
  return !unsent_.empty();
}

// Appends the file's next chunk to the unsent bytes. True if that was the last chunk.
bool Relay::append_chunk(Upload& upload) {
  wire::FileChunk chunk = upload.chunk;
  chunk.is_first = !upload.file;
  if (chunk.is_first) {
    upload.file = open_to_read(upload.source);
  }
  const std::optional<FileStatus> status = status_of(upload.file);
  if (!status) {
    const int code = errno;
    if (code == EACCES) {
      wire::append_frame(unsent_, wire::to_relayed_frame(unreadable_notice(chunk.path)));
    } else if (code != ENOENT) {
      throw_system_error("read " + upload.source, code);
    }
    return true;
  }
  std::optional<std::string> bytes = read_at(
      upload.file, upload.offset, std::min<std::int64_t>(kChunkSize, status->size - upload.offset));
  if (!bytes) {
    throw_system_error("read " + upload.source);
  }
  upload.offset += std::ssize(*bytes);
  const bool is_last = bytes->empty() || upload.offset >= status->size;
  chunk.bytes = std::move(*bytes);
  chunk.mode = status->permissions;
  chunk.is_last = is_last;
  wire::append_frame(unsent_, wire::to_relayed_frame(std::move(chunk)));
  return is_last;
}

std::vector<wire::Relayed> Relay::read() {
  std::array<char, 262144> buffer;
  const IoResult received = read_some(input_.get(), buffer);
  is_closed_ = received.is_closed;
  feed({buffer.data(), received.bytes});
  std::vector<wire::Relayed> messages;
  while (std::optional<Value> frame = decoder_.next_frame()) {
    wire::Relayed message = wire::from_relayed_frame(*frame);
    if (const auto* chunk = std::get_if<wire::FileChunk>(&message)) {
      write_chunk(*chunk);
    } else {
      messages.push_back(std::move(message));
    }
  }
  return messages;
}

void Relay::feed(std::string_view bytes) {
  if (!before_greeting_) {
    decoder_.feed(bytes);
    return;
  }
  std::string& text = *before_greeting_ += bytes;
  if (const std::size_t start = text.find(wire::kGreeting); start != std::string::npos) {
    decoder_.feed(std::string_view(text).substr(start + wire::kGreeting.size()));
    before_greeting_.reset();
  } else {
    text.erase(0, text.size() - std::min(text.size(), wire::kGreeting.size()));
  }
}

void Relay::write_chunk(const wire::FileChunk& chunk) {
  const std::string& root = chunk.is_code ? folders_.code : folders_.experiment;
  const fs::path inner(chunk.path);
  if (root.empty() || inner.is_absolute() || std::ranges::count(inner, fs::path("..")) > 0) {
    throw InvalidArgument("a file cannot be put at " + chunk.path);
  }
  const fs::path target = root / inner;
  std::error_code error;
  fs::create_directories(chunk.is_folder ? target : target.parent_path(), error);
  if (!error && !chunk.link_target.empty()) {
    fs::remove(target, error);
    fs::create_symlink(chunk.link_target, target, error);
  }
  if (error) {
    throw_write_error("create " + target.native(), error.value());
  }
  if (!chunk.is_folder && chunk.link_target.empty()) {
    write_file_chunk(chunk, target);
  }
}

void Relay::write_file_chunk(const wire::FileChunk& chunk, const fs::path& target) {
  if (chunk.is_first) {
    // A name of its own, since two nodes may be sending one object at once.
    download_.draft = chunk.appends ? "" : make_draft_path(target.parent_path());
    download_.file = open_to_write(chunk.appends ? target.native() : download_.draft,
                                   WriteMode::kAppend, static_cast<int>(chunk.mode));
  }
  if (!download_.file || !write_all(download_.file, chunk.bytes) ||
      (chunk.is_last && !chunk.appends &&
       std::rename(download_.draft.c_str(), target.c_str()) != 0)) {
    const int code = errno;
    throw_write_error("write " + target.native(), code);
  }
  if (chunk.is_last) {
    download_ = {};
  } else {
    // The driver's loop syncs a checkpoint that has arrived, so little may be left to write then.
    const std::int64_t size = status_of(download_.file).value_or(FileStatus()).size;
    if (const int code = write_behind(download_.file, size); code != 0) {
      throw_write_error("write " + target.native(), code);
    }
  }
  if (chunk.path.starts_with(kObjectsPrefix)) {
    known_objects_.insert(chunk.path);
  }
}

}  // namespace tunewright
