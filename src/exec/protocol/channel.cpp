#include "exec/protocol/channel.h"

#include <array>
#include <limits>

#include "os/wait.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr std::size_t kReadBytes = 32768;

}  // namespace

Channel::Channel(Descriptor socket, ObjectFiles* objects)
    : socket_(std::move(socket)), objects_(objects) {
  if (objects != nullptr) {
    use_objects(*objects);
  }
}

void Channel::use_objects(ObjectFiles& objects) {
  objects_ = &objects;
  decoder_.set_object_folder(objects.path());
}

void Channel::post(wire::Message message, std::vector<Descriptor> descriptors) {
  if (descriptors.size() > kMaxSentDescriptors) {
    throw InvalidArgument("too many descriptors for one message");
  }
  Outgoing outgoing{.descriptors = std::move(descriptors)};
  wire::encode(outgoing.bytes, std::move(message), objects_);
  outgoing_.push_back(std::move(outgoing));
}

bool Channel::flush() {
  while (!outgoing_.empty()) {
    if (!write_some(outgoing_.front())) {
      return false;
    }
    if (outgoing_.front().offset == outgoing_.front().bytes.size()) {
      outgoing_.pop_front();
    }
  }
  return true;
}

void Channel::send(wire::Message message, std::vector<Descriptor> descriptors) {
  post(std::move(message), std::move(descriptors));
  while (!flush()) {
    wait_until_writable(descriptor(), std::numeric_limits<double>::infinity());
  }
}

bool Channel::write_some(Outgoing& outgoing) {
  const IoResult sent = send_some(socket_, std::string_view(outgoing.bytes).substr(outgoing.offset),
                                  outgoing.descriptors, Blocking::kNo);
  outgoing.offset = sent.is_closed ? outgoing.bytes.size() : outgoing.offset + sent.bytes;
  if (sent.bytes > 0) {
    outgoing.descriptors.clear();
  }
  return sent.bytes > 0 || sent.is_closed;
}

bool Channel::read() { return read_some(Blocking::kNo); }

bool Channel::read_some(Blocking blocking) {
  std::array<char, kReadBytes> chunk;
  const IoResult received = receive_some(socket_, chunk, received_, blocking);
  if (received.bytes == 0) {
    is_closed_ = received.is_closed;
    return false;
  }
  decoder_.feed({chunk.data(), received.bytes});
  return true;
}

std::optional<wire::Message> Channel::receive() {
  std::optional<wire::Message> message = next();
  while (!message && read_some(Blocking::kYes)) {
    message = next();
  }
  return message;
}

Descriptor Channel::take_descriptor() {
  if (received_.empty()) {
    throw Error("a file descriptor did not arrive; the limit on open files may be too low");
  }
  Descriptor first = std::move(received_.front());
  received_.erase(received_.begin());
  return first;
}

}  // namespace tunewright
