#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "exec/protocol/object_files.h"
#include "exec/protocol/protocol.h"
#include "os/descriptor.h"
#include "os/socket.h"

namespace tunewright {

// Messages, and descriptors with them, over a Unix stream socket. What is sent to a peer that has
// gone is dropped.
class Channel {
 public:
  // `objects` holds the opaque values that travel by reference, and must outlive the channel.
  explicit Channel(Descriptor socket, ObjectFiles* objects = nullptr);

  // For a worker, which learns of the experiment from its first message.
  void use_objects(ObjectFiles& objects);

  [[nodiscard]] int descriptor() const { return socket_.get(); }
  // Ends the connection, even if a fork of this process has the socket open too.
  void hang_up() const { shut_down(socket_); }
  // The peer has gone, and everything that it sent has been read from the socket.
  [[nodiscard]] bool is_closed() const { return is_closed_; }

  // Queues the message. Throws as wire::encode does.
  void post(wire::Message message, std::vector<Descriptor> descriptors = {});
  // Writes what fits without waiting. True if nothing is left.
  bool flush();
  // Posts, and waits until all is written.
  void send(wire::Message message, std::vector<Descriptor> descriptors = {});

  // Reads once, without waiting. False if there was nothing to read.
  bool read();
  // The next of the messages that have been read. Throws as wire::Decoder::next does.
  std::optional<wire::Message> next() { return decoder_.next(); }
  // Waits for a message. Nothing if the peer has gone or a signal handler has run.
  std::optional<wire::Message> receive();
  // The next of the descriptors that have been read. Throws Error if there is none.
  Descriptor take_descriptor();

 private:
  struct Outgoing {
    std::string bytes;
    std::size_t offset = 0;
    std::vector<Descriptor> descriptors;
  };

  bool write_some(Outgoing& outgoing);
  bool read_some(Blocking blocking);

  Descriptor socket_;
  ObjectFiles* objects_;
  wire::Decoder decoder_;
  std::deque<Outgoing> outgoing_;
  std::vector<Descriptor> received_;
  bool is_closed_ = false;
};

// The descriptors as a list for Channel::post.
template <typename... Descriptors>
std::vector<Descriptor> attach(Descriptors... descriptors) {
  std::vector<Descriptor> list;
  (list.push_back(std::move(descriptors)), ...);
  return list;
}

}  // namespace tunewright
