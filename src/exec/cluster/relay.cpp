#include "exec/cluster/relay.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "os/system_error.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kPieceBytes = std::size_t{1} << 20;
constexpr std::string_view kObjectsPrefix = ".tunewright/objects/";

ssize_t write_some(const Descriptor& output, std::string_view bytes) {
  const ssize_t count = send(output.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  return count < 0 && errno == ENOTSOCK ? write(output.get(), bytes.data(), bytes.size()) : count;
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
  shutdown(output_.get(), SHUT_RDWR);  // a fork of the driver may hold it too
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

void Relay::keep(const Opaque& object) {
  ObjectFiles(folders_.experiment).keep(object);
  const std::string path = std::string(kObjectsPrefix) + object.digest;
  if (!folders_.is_shared && known_objects_.insert(path).second) {
    post_tree(folders_.experiment + "/" + path, {.path = path});
  }
}

void Relay::post_tree(const std::string& source, const wire::Piece& like) {
  std::error_code ignored;
  if (fs::is_regular_file(source, ignored)) {
    queue_.emplace_back(Upload{source, like});
  } else if (fs::is_directory(source, ignored)) {
    post(wire::Piece{.path = like.path, .is_folder = true, .is_code = like.is_code});
    for (const fs::directory_entry& entry : fs::directory_iterator(source, ignored)) {
      wire::Piece inner = like;
      inner.path += "/" + entry.path().filename().native();
      post_tree(entry.path(), inner);
    }
  }
}

void Relay::then(std::function<void()> action) { queue_.emplace_back(std::move(action)); }

void Relay::flush() {
  ssize_t count = 0;
  while (refill() && (count = write_some(output_, unsent_)) >= 0) {
    unsent_.erase(0, static_cast<std::size_t>(count));
  }
  if (count < 0 && errno != EAGAIN && errno != EINTR) {
    // The other end has gone, which reading will show.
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

// False if there is nothing to send.
bool Relay::refill() {
  while (unsent_.size() < kPieceBytes && !queue_.empty()) {
    if (const auto* frame = std::get_if<std::string>(&queue_.front())) {
      unsent_ += *frame;
    } else if (const auto* action = std::get_if<std::function<void()>>(&queue_.front())) {
      (*action)();
    } else if (!add_piece(std::get<Upload>(queue_.front()))) {
      continue;
    }
    queue_.pop_front();
  }
  return !unsent_.empty();
}

// True after the last one.
bool Relay::add_piece(Upload& upload) {
  wire::Piece piece = upload.piece;
  piece.is_first = !upload.file;
  if (piece.is_first) {
    upload.file = Descriptor(open(upload.source.c_str(), O_RDONLY | O_CLOEXEC));
  }
  struct stat status{};
  if (fstat(upload.file.get(), &status) != 0) {
    return true;
  }
  piece.mode = status.st_mode & 0777;
  piece.bytes.resize(std::min(kPieceBytes, static_cast<std::size_t>(status.st_size)));
  const ssize_t size = ::read(upload.file.get(), piece.bytes.data(), piece.bytes.size());
  if (size < 0) {
    throw_system_error("read " + upload.source);
  }
  piece.bytes.resize(static_cast<std::size_t>(size));
  const bool is_last = size == 0 || lseek(upload.file.get(), 0, SEEK_CUR) >= status.st_size;
  piece.is_last = is_last;
  wire::append_frame(unsent_, wire::to_relayed_frame(std::move(piece)));
  return is_last;
}

std::vector<wire::Relayed> Relay::read() {
  std::array<char, 262144> buffer;
  const ssize_t size = ::read(input_.get(), buffer.data(), buffer.size());
  is_closed_ = size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
  decoder_.feed({buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))});
  std::vector<wire::Relayed> messages;
  while (std::optional<Value> frame = decoder_.next_frame()) {
    wire::Relayed message = wire::from_relayed_frame(*frame);
    if (const auto* piece = std::get_if<wire::Piece>(&message)) {
      write_piece(*piece);
    } else {
      messages.push_back(std::move(message));
    }
  }
  return messages;
}

void Relay::write_piece(const wire::Piece& piece) {
  const std::string& root = piece.is_code ? folders_.code : folders_.experiment;
  const fs::path inner(piece.path);
  if (root.empty() || inner.is_absolute() || std::ranges::count(inner, fs::path("..")) > 0) {
    throw InvalidArgument("a file cannot be put at " + piece.path);
  }
  const fs::path target = root / inner;
  std::error_code error;
  fs::create_directories(piece.is_folder ? target : target.parent_path(), error);
  if (error) {
    throw_write_error("create the folder of " + target.native(), error.value());
  }
  if (piece.is_folder) {
    return;
  }
  // Two nodes may be sending one object at once.
  const std::string draft =
      piece.appends ? target.native() : target.native() + ".part" + std::to_string(input_.get());
  const int flags = piece.is_first && !piece.appends ? O_TRUNC : O_APPEND;
  const Descriptor file(open(draft.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags,
                             static_cast<mode_t>(piece.mode & 0777) | S_IWUSR));
  if (!file || !write_all(file, piece.bytes) ||
      (piece.is_last && rename(draft.c_str(), target.c_str()) != 0)) {
    throw_write_error("write " + target.native());
  }
  if (piece.path.starts_with(kObjectsPrefix)) {
    known_objects_.insert(piece.path);
  }
}

}  // namespace tunewright
