#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <variant>

#include "exec/cluster/relay_protocol.h"
#include "exec/protocol/object_files.h"
#include "exec/protocol/protocol.h"
#include "os/descriptor.h"
#include "os/poller.h"

namespace tunewright {

// Messages and files, in order, over any byte stream. It never waits, and holds only a piece of a
// file in memory at a time.
class Relay final : private ObjectFolder {
 public:
  // Where this end keeps files.
  struct Folders {
    std::string experiment;
    std::string code;
    bool is_shared = true;  // the other end has the same `experiment`
  };

  Relay(Poller& poller, Descriptor input, Descriptor output, std::function<void()> on_readable);
  ~Relay() override;
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  void set_folders(Folders folders);
  [[nodiscard]] const Folders& folders() const { return folders_; }

  // Queues a message, after the large objects that it needs. Throws as wire::encode does.
  void post(wire::Relayed message);
  // Queues a file or a whole folder, to arrive as `like` says. It is read when its turn comes; what
  // is missing then is passed over.
  void post_tree(const std::string& source, const wire::Piece& like);
  // Calls the action once all that is queued has been read.
  void then(std::function<void()> action);
  void flush();

  // Reads once, and gives the messages that are complete. Files are written, not given. Throws
  // InvalidArgument for a malformed message and Error if a file cannot be written.
  std::vector<wire::Relayed> read();
  [[nodiscard]] bool is_closed() const { return is_closed_; }

 private:
  struct Upload {
    std::string source;
    wire::Piece piece;
    Descriptor file;
    std::int64_t offset = 0;
  };

  void keep(const Opaque& object) override;
  bool refill();
  bool add_piece(Upload& upload);
  void write_piece(const wire::Piece& piece);

  Poller& poller_;
  Descriptor input_;
  Descriptor output_;
  Folders folders_;
  wire::Decoder decoder_;
  std::deque<std::variant<std::string, Upload, std::function<void()>>> queue_;
  std::string unsent_;
  std::set<std::string> known_objects_;
  bool is_backed_up_ = false;
  bool is_closed_ = false;
};

}  // namespace tunewright
