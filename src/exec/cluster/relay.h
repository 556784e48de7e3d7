#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "exec/cluster/relay_protocol.h"
#include "exec/protocol/object_files.h"
#include "exec/protocol/protocol.h"
#include "os/descriptor.h"
#include "os/poller.h"

namespace tunewright {

// Sends messages and files, in order, over any byte stream. It never blocks, and holds only one
// chunk of a file in memory at a time.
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
  // Sends a small message ahead of the queue.
  void post_first(wire::Relayed message);
  // The agent's end calls the first, and the driver's end the second, before anything else.
  void greet() { unsent_ = wire::kGreeting; }
  void skip_to_greeting() { before_greeting_.emplace(); }
  // Queues a file or a whole folder, with the path and flags of `destination`. A file is read only
  // when its turn comes, and is skipped if it has been removed by then. For one that may not
  // be read, the other end gets a notice instead.
  void post_files(const std::string& source, const wire::FileChunk& destination);
  // Calls the action once the files queued so far have been read from disk.
  void after_queued(std::function<void()> action);
  void flush();
  // Drops the queue, and sends this message instead. Unlike the other calls it waits, briefly.
  void send_last(wire::Relayed message);

  // Reads once, returns the complete messages and writes the file chunks to disk. Throws
  // InvalidArgument for a malformed message and Error if a file cannot be written.
  std::vector<wire::Relayed> read();
  [[nodiscard]] bool is_closed() const { return is_closed_; }

 private:
  struct Upload {
    std::string source;
    wire::FileChunk chunk;
    Descriptor file;
    std::int64_t offset = 0;
  };

  // The file that is arriving. Its chunks come one after another.
  struct Download {
    Descriptor file;
    std::string draft;  // renamed after the last chunk; empty if the chunks are appended
  };

  void keep(const Opaque& object) override;
  void post_folder(const std::string& source, const wire::FileChunk& destination);
  void feed(std::string_view bytes);
  bool refill();
  bool append_chunk(Upload& upload);
  void write_chunk(const wire::FileChunk& chunk);
  void write_file_chunk(const wire::FileChunk& chunk, const std::filesystem::path& target);

  Poller& poller_;
  Descriptor input_;
  Descriptor output_;
  Folders folders_;
  wire::Decoder decoder_;
  std::optional<std::string> before_greeting_;  // the latest bytes, until the greeting has come
  std::deque<std::variant<std::string, Upload, std::function<void()>>> queue_;
  std::string unsent_;
  Download download_;
  std::set<std::string> known_objects_;
  bool is_backed_up_ = false;
  bool is_closed_ = false;
};

}  // namespace tunewright
