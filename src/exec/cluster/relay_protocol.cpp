#include "exec/cluster/relay_protocol.h"

#include <array>

#include "exec/protocol/message_codec.h"

namespace tunewright::wire {
namespace {

constexpr std::array<std::string_view, std::variant_size_v<Relayed>> kRelayedKinds = {
    "open", "hello", "goodbye", "pulse", "chunk", "start",   "continue", "save",      "switch",
    "stop", "kill",  "report",  "saved", "ended", "printed", "notice",   "unfetched", "extend"};

}  // namespace

void list_fields(Storage& storage, auto& field) {
  field("address", storage.address);
  field("token", storage.token);
  field("python", storage.python);
}

void list_fields(Open& message, auto& field) {
  field("experiment", message.experiment);
  field("probe", message.probe);
  field("directory", message.directory);
  field("objectives", message.objectives);
  field("language_options", message.language_options);
  field("arguments", message.arguments);
  field("environment", message.environment);
  field("reuses_workers", message.reuses_workers);
  field("output_file", message.output_file);
  field("errors_file", message.errors_file);
  field("echoes_output", message.echoes_output);
  field("grace_s", message.grace_s);
  field("silence_s", message.silence_s);
  field("storage", message.storage);
}

void list_fields(Hello& message, auto& field) {
  field("name", message.name);
  field("address", message.address);
  field("resources", message.resources);
  field("gpus", message.gpus);
  field("shares_disk", message.shares_disk);
}

void list_fields(Goodbye& message, auto& field) { field("error", message.error); }
void list_fields(Pulse& message, auto& field) { field("sent_at", message.sent_at); }

void list_fields(FileChunk& message, auto& field) {
  field("path", message.path);
  field("bytes", message.bytes);
  field("mode", message.mode);
  field("link_target", message.link_target);
  field("is_folder", message.is_folder);
  field("is_first", message.is_first);
  field("is_last", message.is_last);
  field("appends", message.appends);
  field("is_code", message.is_code);
}

template <typename What>
void list_fields(TrialMessage<What>& message, auto& field) {
  field("trial", message.trial);
  field("attempt", message.attempt);
  field("what", message.what);
}

Value to_relayed_frame(Relayed message) { return to_frame(std::move(message), kRelayedKinds); }

Relayed from_relayed_frame(Value& frame) { return from_frame<Relayed>(frame, kRelayedKinds); }

}  // namespace tunewright::wire
