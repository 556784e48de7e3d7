#include "os/socket.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "os/layer.h"

namespace tunewright {
namespace {

struct alignas(cmsghdr) ControlSpace {
  std::array<char, sizeof(cmsghdr) + (kMaxSentDescriptors * sizeof(int))> bytes{};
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
    if (layer::close_on_exec_flag() == 0) {
      close_on_exec(number);
    }
  }
}

}  // namespace

IoResult send_some(const Descriptor& socket, std::string_view bytes,
                   const std::vector<Descriptor>& descriptors, Blocking blocking) {
  iovec data{const_cast<char*>(bytes.data()), bytes.size()};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};
  ControlSpace space;
  if (!descriptors.empty()) {
    add_descriptors(header, space, descriptors);
  }
  const auto send = [&](int flags) { return sendmsg(socket.get(), &header, MSG_NOSIGNAL | flags); };
  const ssize_t size = blocking == Blocking::kYes ? send(0) : layer::without_waiting(socket, send);
  if (size >= 0) {
    return {.bytes = static_cast<std::size_t>(size)};
  }
  return {.is_closed =
              errno == EPIPE || errno == ECONNRESET || errno == EBADF || errno == ENOTSOCK};
}

IoResult receive_some(const Descriptor& socket, std::span<char> buffer,
                      std::vector<Descriptor>& descriptors, Blocking blocking) {
  iovec data{buffer.data(), buffer.size()};
  ControlSpace space;
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = &space, .msg_controllen = sizeof(space)};
  const ssize_t size =
      recvmsg(socket.get(), &header,
              layer::close_on_exec_flag() | (blocking == Blocking::kYes ? 0 : MSG_DONTWAIT));
  if (size <= 0) {
    return {.is_closed = size == 0 || (errno != EAGAIN && errno != EINTR)};
  }
  collect_descriptors(header, descriptors);
  return {.bytes = static_cast<std::size_t>(size)};
}

void shut_down(const Descriptor& socket) { shutdown(socket.get(), SHUT_RDWR); }

}  // namespace tunewright
