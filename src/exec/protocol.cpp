#include "exec/protocol.h"

#include <fmt/format.h>

#include <array>
#include <concepts>
#include <type_traits>

#include "core/record_codec.h"
#include "tunewright/error.h"

namespace tunewright::wire {
namespace {

constexpr std::size_t kLengthBytes = 4;

// In the order of Message.
constexpr std::array<std::string_view, std::variant_size_v<Message>> kKinds = {
    "setup", "ready", "fork",   "assign", "continue", "save",    "switch", "stop",  "report",
    "saved", "done",  "launch", "limit",  "expire",   "release", "kill",   "exited"};

// Each message's fields are listed once, for both directions.
template <typename Empty>
  requires std::is_empty_v<Empty>
void list_fields(Empty& /*message*/, auto& /*field*/) {}

void list_fields(Setup& message, auto& field) {
  field("experiment", message.experiment);
  field("hostname", message.hostname);
  field("node_ip", message.node_ip);
  field("objectives", message.objectives);
  field("is_server", message.is_server);
  field("driver_pid", message.driver_pid);
  field("options", message.options);
}

void list_fields(Membership& group, auto& field) {
  field("rank", group.rank);
  field("size", group.size);
  field("address", group.address);
  field("port", group.port);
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
}

void list_fields(command::Switch& message, auto& field) {
  field("config", message.config);
  field("restore", message.restore);
}

void list_fields(StagedCheckpoint& checkpoint, auto& field) {
  field("path", checkpoint.path);
  field("foreign", checkpoint.foreign);
  field("name", checkpoint.name);
  field("note", checkpoint.note);
}

void list_fields(event::Reported& message, auto& field) {
  field("result", message.result);
  field("checkpoint", message.checkpoint);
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
}

void list_fields(Ready& message, auto& field) { field("hazard", message.hazard); }
void list_fields(command::Stop& message, auto& field) { field("is_final", message.is_final); }
void list_fields(event::Saved& message, auto& field) { field("checkpoint", message.checkpoint); }
void list_fields(Limit& message, auto& field) { field("seconds", message.seconds); }
void list_fields(Expire& message, auto& field) { field("sends_sigterm", message.sends_sigterm); }

template <typename T>
concept StoredRecord = requires(const Map& map, T& record) { from_map(map, record); };

// Moves out of the field.
template <typename T>
Value export_field(T& field) {
  if constexpr (std::constructible_from<Value, T>) {
    return Value(std::move(field));
  } else if constexpr (std::same_as<T, std::vector<std::string>>) {
    return List{{field.begin(), field.end()}};
  } else if constexpr (requires { field.has_value(); }) {
    return field ? export_field(*field) : Value();
  } else if constexpr (StoredRecord<T>) {
    return to_map(field);
  } else {
    Map fields;
    auto add = [&](const char* name, auto& member) {
      if (Value value = export_field(member); !value.is_null()) {
        fields.append({name, std::move(value)});
      }
    };
    list_fields(field, add);
    return fields;
  }
}

void import_field(Value& value, bool& field) { field = value.as_bool(); }
void import_field(Value& value, std::int64_t& field) { field = value.as_int(); }
void import_field(Value& value, double& field) { field = value.as_double(); }
void import_field(Value& value, std::string& field) { field = value.as_string(); }
void import_field(Value& value, Value& field) { field = std::move(value); }
void import_field(Value& value, Map& field) { field = std::move(value.as_map()); }
void import_field(Value& value, std::vector<std::string>& field) {
  for (const Value& item : value.as_list().items) {
    field.push_back(item.as_string());
  }
}

template <typename T>
void import_field(Value& value, T& field) {
  if constexpr (requires { field.has_value(); }) {
    import_field(value, field.emplace());
  } else if constexpr (StoredRecord<T>) {
    from_map(value.as_map(), field);
  } else {
    auto take = [&fields = value.as_map()](const char* name, auto& member) {
      if (Value* found = fields.find(name); found != nullptr && !found->is_null()) {
        import_field(*found, member);
      }
    };
    list_fields(field, take);
  }
}

template <std::size_t kIndex = 0>
Message make_message(std::string_view kind, Value& fields) {
  if constexpr (kIndex == kKinds.size()) {
    throw InvalidArgument("its kind is unknown");
  } else {
    if (kind != kKinds[kIndex]) {
      return make_message<kIndex + 1>(kind, fields);
    }
    Message message(std::in_place_index<kIndex>);
    import_field(fields, std::get<kIndex>(message));
    return message;
  }
}

Message decode(std::string_view body, std::string_view object_folder) {
  Value frame = unpack(body, object_folder);
  std::vector<Value>& parts = frame.as_list().items;
  if (!parts.empty() && parts[0].as_int() != kVersion) {
    throw InvalidArgument(
        fmt::format("it is of protocol version {}, not {}", parts[0].as_int(), kVersion));
  }
  if (parts.size() != 3) {
    throw InvalidArgument("it is not a version, a kind and fields");
  }
  return make_message(parts[1].as_string(), parts[2]);
}

[[noreturn]] void refuse_frame(std::size_t size) {
  throw InvalidArgument(
      fmt::format("a message of {} bytes is over the limit of {}", size, kMaxFrameBytes));
}

}  // namespace

std::string_view kind_of(const Message& message) { return kKinds[message.index()]; }

void encode(std::string& out, Message message, ObjectFolder* folder) {
  List frame{{kVersion, kind_of(message), Value()}};
  frame.items[2] = std::visit([](auto& what) { return export_field(what); }, message);
  std::string bytes(kLengthBytes, '\0');
  pack(bytes, Value(std::move(frame)), folder);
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

std::optional<Message> Decoder::next() {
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
    return decode(rest.substr(kLengthBytes, size), object_folder_);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(fmt::format("a message cannot be read: {}", error.what()));
  }
}

}  // namespace tunewright::wire
