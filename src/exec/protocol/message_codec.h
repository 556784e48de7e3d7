#pragma once

#include <concepts>
#include <map>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include "exec/protocol/protocol.h"
#include "model/record_codec.h"
#include "tunewright/error.h"

// Turns a variant of plain structs into frames and back. Each struct needs a list_fields in this
// namespace.
namespace tunewright::wire {

// Each message's fields are listed once, for both directions.
template <typename Empty>
  requires std::is_empty_v<Empty>
void list_fields(Empty& /*message*/, auto& /*field*/) {}

void list_fields(Membership& group, auto& field) {
  field("rank", group.rank);
  field("size", group.size);
  field("address", group.address);
  field("port", group.port);
  field("local_rank", group.local_rank);
  field("local_size", group.local_size);
  field("node_rank", group.node_rank);
  field("visible_gpus", group.visible_gpus);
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

void list_fields(command::Start& message, auto& field) {
  field("attempt", message.attempt);
  field("id", message.id);
  field("name", message.name);
  field("directory", message.directory);
  field("config", message.config);
  field("resources", message.placement.resources);
  field("restore", message.restore);
  field("time_limit_s", message.time_limit_s);
  field("group", message.group);
  field("devices", message.devices);
  field("seed", message.seed);
}

void list_fields(event::Ended& message, auto& field) {
  field("failure", message.failure);
  field("was_given_up", message.was_given_up);
}

void list_fields(event::Printed& message, auto& field) { field("text", message.text); }
void list_fields(event::Notice& message, auto& field) { field("text", message.text); }
void list_fields(command::Stop& message, auto& field) { field("is_final", message.is_final); }

void list_fields(command::Extend& message, auto& field) { field("seconds", message.seconds); }

void list_fields(event::Saved& message, auto& field) { field("checkpoint", message.checkpoint); }

template <typename T>
concept StoredRecord = requires(const Map& map, T& record) { from_map(map, record); };
template <typename T>
concept Sequence = std::same_as<T, std::vector<typename T::value_type>>;
template <typename T>
concept Dictionary = std::same_as<T, std::map<std::string, typename T::mapped_type>>;

// Moves out of the field.
template <typename T>
Value export_field(T& field) {
  if constexpr (std::constructible_from<Value, T>) {
    return Value(std::move(field));
  } else if constexpr (Sequence<T>) {
    List list;
    for (auto& item : field) {
      list.items.push_back(export_field(item));
    }
    return list;
  } else if constexpr (Dictionary<T>) {
    Map entries;
    for (auto& [key, item] : field) {
      entries.append({key, export_field(item)});
    }
    return entries;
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

inline void import_field(Value& value, bool& field) { field = value.as_bool(); }
inline void import_field(Value& value, std::int64_t& field) { field = value.as_int(); }
inline void import_field(Value& value, double& field) { field = value.as_double(); }
inline void import_field(Value& value, std::string& field) { field = value.as_string(); }
inline void import_field(Value& value, Value& field) { field = std::move(value); }
inline void import_field(Value& value, Map& field) { field = std::move(value.as_map()); }

template <typename T>
void import_field(Value& value, T& field) {
  if constexpr (Sequence<T>) {
    for (Value& item : value.as_list().items) {
      import_field(item, field.emplace_back());
    }
  } else if constexpr (Dictionary<T>) {
    for (Entry& entry : value.as_map()) {
      import_field(entry.value, field[entry.key]);
    }
  } else if constexpr (requires { field.has_value(); }) {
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

// The names of a variant's alternatives, in their order.
using Kinds = std::span<const std::string_view>;

template <typename Variant>
Value to_frame(Variant message, Kinds kinds) {
  List frame{{kVersion, kinds[message.index()], Value()}};
  frame.items[2] = std::visit([](auto& what) { return export_field(what); }, message);
  return frame;
}

template <typename Variant, std::size_t kIndex = 0>
Variant make_message(std::string_view kind, Value& fields, Kinds kinds) {
  if constexpr (kIndex == std::variant_size_v<Variant>) {
    throw InvalidArgument("its kind is unknown");
  } else {
    if (kind != kinds[kIndex]) {
      return make_message<Variant, kIndex + 1>(kind, fields, kinds);
    }
    Variant message(std::in_place_index<kIndex>);
    import_field(fields, std::get<kIndex>(message));
    return message;
  }
}

[[noreturn]] void refuse_message(const InvalidArgument& error);

// Takes a result of Decoder::next_frame, and moves out of it.
template <typename Variant>
Variant from_frame(Value& frame, Kinds kinds) {
  try {
    std::vector<Value>& parts = frame.as_list().items;
    return make_message<Variant>(parts[1].as_string(), parts[2], kinds);
  } catch (const InvalidArgument& error) {
    refuse_message(error);
  }
}

}  // namespace tunewright::wire
