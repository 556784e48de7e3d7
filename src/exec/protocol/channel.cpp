#include "exec/protocol/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr std::size_t kMostDescriptors = 8;
constexpr std::size_t kReadBytes = 32768;

struct alignas(cmsghdr) ControlSpace {
  std::array<char, CMSG_SPACE(kMostDescriptors * sizeof(int))> bytes{};
};

void add_descriptors(msghdr& header, ControlSpace& space, const std::vector<Descriptor>& list) {
  header.msg_control = &space;
  header.msg_controllen = CMSG_SPACE(list.size() * sizeof(int));
  cmsghdr* control = CMSG_FIRSTHDR(&header);
  control->cmsg_level = SOL_SOCKET;
  control->cmsg_type = SCM_RIGHTS;
  control->cmsg_len = CMSG_LEN(list.size() * sizeof(int));
  for (std::size_t i = 0; i < list.size(); ++i) {
    const int number = list[i].get();
    std::memcpy(CMSG_DATA(control) + (i * sizeof(int)), &number, sizeof(int));
  }
}

void collect_descriptors(msghdr& header, std::vector<Descriptor>& list) {
  const cmsghdr* control = CMSG_FIRSTHDR(&header);
  if (control == nullptr || control->cmsg_type != SCM_RIGHTS) {
    return;
  }
  for (std::size_t at = 0; CMSG_LEN(at) < control->cmsg_len; at += sizeof(int)) {
    int number = -1;
    std::memcpy(&number, CMSG_DATA(control) + at, sizeof(int));
    list.emplace_back(number);
  }
}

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
  if (descriptors.size() > kMostDescriptors) {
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
    pollfd writable{.fd = descriptor(), .events = POLLOUT};
    poll(&writable, 1, -1);
  }
}

bool Channel::write_some(Outgoing& outgoing) {
  iovec data{outgoing.bytes.data() + outgoing.offset, outgoing.bytes.size() - outgoing.offset};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};
  ControlSpace space;
  if (!outgoing.descriptors.empty()) {
    add_descriptors(header, space, outgoing.descriptors);
  }
  const ssize_t written = sendmsg(descriptor(), &header, MSG_DONTWAIT | MSG_NOSIGNAL);
  if (written >= 0) {
    outgoing.offset += static_cast<std::size_t>(written);
    outgoing.descriptors.clear();
    return true;
  }
  if (errno != EPIPE && errno != ECONNRESET && errno != EBADF && errno != ENOTSOCK) {
    return false;
  }
  outgoing.offset = outgoing.bytes.size();
  return true;
}

bool Channel::read() { return read_some(MSG_DONTWAIT); }

bool Channel::read_some(int flags) {
  std::array<char, kReadBytes> chunk;
  iovec data{chunk.data(), chunk.size()};
  ControlSpace space;
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = &space, .msg_controllen = sizeof(space)};
  const ssize_t size = recvmsg(descriptor(), &header, flags | MSG_CMSG_CLOEXEC);
  if (size <= 0) {
    is_closed_ = size == 0 || (errno != EAGAIN && errno != EINTR);
    return false;
  }
  collect_descriptors(header, received_);
  decoder_.feed({chunk.data(), static_cast<std::size_t>(size)});
  return true;
}

std::optional<wire::Message> Channel::receive() {
  std::optional<wire::Message> message = next();
  while (!message && read_some(0)) {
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
