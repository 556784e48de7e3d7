#include "exec/protocol/protocol.h"

#include <fmt/format.h>

#include <array>

#include "exec/protocol/message_codec.h"
#include "tunewright/error.h"

namespace tunewright::wire {
namespace {

constexpr std::size_t kLengthBytes = 4;

// In the order of Message.
constexpr std::array<std::string_view, std::variant_size_v<Message>> kKinds = {
    "setup",  "ready",  "fork",     "assign",  "continue", "save",   "switch",  "stop",
    "report", "saved",  "done",     "launch",  "limit",    "expire", "release", "kill",
    "exited", "notice", "imported", "preload", "identify", "extend"};

[[noreturn]] void refuse_frame(std::size_t size) {
  throw InvalidArgument(
      fmt::format("a message of {} bytes is over the limit of {}", size, kMaxFrameBytes));
}

}  // namespace

void list_fields(Setup& message, auto& field) {
  field("experiment", message.experiment);
  field("hostname", message.hostname);
  field("node_ip", message.node_ip);
  field("objectives", message.objectives);
  field("is_server", message.is_server);
  field("driver_pid", message.driver_pid);
  field("options", message.options);
}

void list_fields(Assign& message, auto& field) {
  field("attempt", message.attempt);
  field("id", message.id);
  field("name", message.name);
  field("directory", message.directory);
  field("config", message.config);
  field("resources", message.resources);
  field("gpus", message.gpus);
  field("restore", message.restore);
  field("output", message.output);
  field("errors", message.errors);
  field("group", message.group);
  field("seed", message.seed);
}

void list_fields(Done& message, auto& field) {
  field("failure", message.failure);
  field("at", message.at);
  field("is_reusable", message.is_reusable);
}

void list_fields(Launch& message, auto& field) {
  field("arguments", message.arguments);
  field("environment", message.environment);
  field("descriptors", message.descriptors);
  field("time_limit_s", message.time_limit_s);
  field("grace_s", message.grace_s);
}

void list_fields(Exited& message, auto& field) {
  field("code", message.code);
  field("signal", message.signal);
  field("timed_out_at", message.timed_out_at);
  field("outlived_grace", message.outlived_grace);
  field("error", message.error);
  field("is_refused", message.is_refused);
}

void list_fields(Ready& message, auto& field) {
  field("hazard", message.hazard);
  field("culprit", message.culprit);
}

void list_fields(Import& import, auto& field) {
  field("name", import.name);
  field("seconds", import.seconds);
  field("observations", import.observations);
  field("parts", import.parts);
}

void list_fields(Preload& message, auto& field) {
  field("imports", message.imports);
  field("left_out", message.left_out);
}

void list_fields(Imported& message, auto& field) { field("import", message.import); }
void list_fields(Identify& message, auto& field) { field("pid", message.pid); }
void list_fields(Limit& message, auto& field) { field("seconds", message.seconds); }
void list_fields(Expire& message, auto& field) { field("sends_sigterm", message.sends_sigterm); }

std::string_view kind_of(const Message& message) { return kKinds[message.index()]; }

decltype(Event::what) event_of(Message message) {
  if (auto* report = std::get_if<event::Reported>(&message)) {
    return std::move(*report);
  }
  if (auto* saved = std::get_if<event::Saved>(&message)) {
    return std::move(*saved);
  }
  return event::Ended{std::get<Done>(std::move(message)).failure};
}

void encode(std::string& out, Message message, ObjectFolder* folder) {
  append_frame(out, to_frame(std::move(message), kKinds), folder);
}

void append_frame(std::string& out, const Value& frame, ObjectFolder* folder) {
  std::string bytes(kLengthBytes, '\0');
  pack(bytes, frame, folder);
  const std::size_t size = bytes.size() - kLengthBytes;
  if (size > kMaxFrameBytes) {
    refuse_frame(size);
  }
  for (std::size_t i = 0; i < kLengthBytes; ++i) {
    bytes[i] = static_cast<char>(size >> (8 * (kLengthBytes - 1 - i)));
  }
  out = out.empty() ? std::move(bytes) : std::move(out) + bytes;
}

void Decoder::feed(std::string_view bytes) {
  buffer_.erase(0, std::exchange(offset_, 0));
  buffer_.append(bytes);
}

void refuse_message(const InvalidArgument& error) {
  throw InvalidArgument(fmt::format("a message cannot be read: {}", error.what()));
}

std::optional<Message> Decoder::next() {
  std::optional<Value> frame = next_frame();
  return frame ? std::optional(from_frame<Message>(*frame, kKinds)) : std::nullopt;
}

std::optional<Value> Decoder::next_frame() {
  const std::string_view rest = std::string_view(buffer_).substr(offset_);
  if (rest.size() < kLengthBytes) {
    return std::nullopt;
  }
  std::size_t size = 0;
  for (const char byte : rest.substr(0, kLengthBytes)) {
    size = (size << 8) | static_cast<unsigned char>(byte);
  }
  if (size > kMaxFrameBytes) {
    refuse_frame(size);
  }
  if (rest.size() < kLengthBytes + size) {
    return std::nullopt;
  }
  offset_ += kLengthBytes + size;
  try {
    Value frame = unpack(rest.substr(kLengthBytes, size), object_folder_);
    const std::vector<Value>& parts = frame.as_list().items;
    if (!parts.empty() && parts[0].as_int() != kVersion) {
      throw InvalidArgument(
          fmt::format("it is of protocol version {}, not {}", parts[0].as_int(), kVersion));
    }
    if (parts.size() != 3) {
      throw InvalidArgument("it is not a version, a kind and fields");
    }
    return frame;
  } catch (const InvalidArgument& error) {
    refuse_message(error);
  }
}

}  // namespace tunewright::wire
