#include "model/record_codec.h"

#include <fmt/format.h>

#include <concepts>
#include <type_traits>

#include "tunewright/error.h"

namespace tunewright {
namespace {

// Each record's fields are listed once, in a `fields` overload that serves writing and reading.
template <typename T, typename Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

void fields(Is<Resources> auto& record, auto& field) {
  field("cpu", record.cpu);
  field("gpu", record.gpu);
  field("memory", record.memory);
  field("custom", record.custom);
  field("workers", record.workers);
}

void fields(Is<Counters> auto& record, auto& field) {
  field("iteration", record.iteration);
  field("time_total_s", record.time_total_s);
  field("timesteps_total", record.timesteps_total);
  field("episodes_total", record.episodes_total);
}

void fields(Is<CheckpointRef> auto& record, auto& field) {
  field("owner", record.key.owner);
  field("index", record.key.index);
  field("path", record.path);
  field("foreign", record.foreign);
  field("counters", record.counters);
  field("position", record.position);
  field("note", record.note);
}

void fields(Is<Failure> auto& record, auto& field) {
  field("kind", record.kind);
  field("message", record.message);
  field("details", record.details);
  field("exception", record.exception);
}

void fields(Is<TrialPlan> auto& record, auto& field) {
  field("id", record.id);
  field("name", record.name);
  field("directory", record.directory);
  field("tag", record.tag);
  field("config", record.config);
  field("varied", record.varied);
  field("resources", record.resources);
  field("memo", record.memo);
}

void fields(Is<Placement> auto& record, auto& field) {
  field("node", record.node);
  field("slot", record.slot);
  field("gpus", record.gpus);
  field("resources", record.resources);
  field("peers", record.peers);
}

void fields(Is<TrialState> auto& record, auto& field) {
  field("status", record.status);
  field("phase", record.phase);
  field("intent", record.intent);
  field("reason", record.reason);
  field("attempt", record.attempt);
  field("failures", record.failures);
  field("position", record.position);
  field("judged", record.judged);
  field("judged_iteration", record.judged_iteration);
  field("checkpoints", record.checkpoints);
  field("resume", record.resume);
  field("offer", record.offer);
  field("placement", record.placement);
  field("started_at", record.started_at);
  field("run_time_s", record.run_time_s);
  field("is_held", record.is_held);
}

void fields(Is<Trial> auto& record, auto& field) {
  field("number", record.number);
  field("plan", record.plan);
  field("state", record.state);
  field("last_result", record.last_result);
  field("earlier_values", record.earlier_values);
  field("failure", record.failure);
  field("created_at", record.created_at);
  field("changed_at", record.changed_at);
}

void fields(Is<fact::Created> auto& record, auto& field) { fields(record.trial, field); }
void fields(Is<fact::Moved> auto& record, auto& field) { fields(record.state, field); }
void fields(Is<fact::Failed> auto& record, auto& field) { fields(record.failure, field); }

void fields(Is<fact::PolicyCall> auto& record, auto& field) {
  field("call", record.call);
  field("reason", record.reason);
}

void fields(Is<fact::Reconfigured> auto& record, auto& field) {
  field("plan", record.plan);
  field("donor", record.donor);
}

void fields(Is<fact::Reported> auto& record, auto& field) {
  field("attempt", record.attempt);
  field("position", record.position);
  field("audience", record.audience);
}

void fields(Is<fact::Saved> auto& record, auto& field) {
  field("checkpoint", record.checkpoint);
  field("score", record.score);
  field("staged", record.staged);
}

void fields(Is<fact::Discarded> auto& record, auto& field) {
  field("owner", record.key.owner);
  field("index", record.key.index);
  field("path", record.path);
}

void fields(Is<fact::Logged> auto& record, auto& field) {
  field("file", record.file);
  field("line", record.line);
  field("copy_from", record.copy_from);
}

void fields(Is<fact::Stage> auto& record, auto& field) {
  field("kind", record.kind);
  field("reason", record.reason);
  field("message", record.message);
  field("unix_time", record.unix_time);
  field("cause", record.cause);
}

void fields(Is<Request> auto& record, auto& field) {
  field("id", record.id);
  field("action", record.action);
  field("trial", record.trial);
  field("arguments", record.arguments);
  field("sender", record.sender);
  field("unix_time", record.unix_time);
}

void fields(Is<fact::Steered> auto& record, auto& field) {
  field("request", record.request);
  field("is_refused", record.is_refused);
  field("answer", record.answer);
  field("added", record.added);
  field("before", record.before);
}

// The greatest value of each type that is stored as a small integer.
constexpr auto last_of(std::uint8_t /*type*/) { return std::uint8_t{0xFF}; }
constexpr auto last_of(Status /*type*/) { return Status::kError; }
constexpr auto last_of(Phase /*type*/) { return Phase::kStopping; }
constexpr auto last_of(Intent /*type*/) { return Intent::kEnd; }
constexpr auto last_of(EndReason /*type*/) { return EndReason::kRequested; }
constexpr auto last_of(Request::Action /*type*/) { return Request::Action::kSet; }
constexpr auto last_of(Failure::Kind /*type*/) { return Failure::Kind::kStorage; }
constexpr auto last_of(fact::PolicyCall::Call /*type*/) {
  return fact::PolicyCall::Call::kUnpaused;
}
constexpr auto last_of(fact::Stage::Kind /*type*/) { return fact::Stage::Kind::kFinished; }

template <typename T>
concept Small = std::is_enum_v<T> || std::same_as<T, std::uint8_t>;
template <typename T>
concept Scalar = std::same_as<T, bool> || std::same_as<T, std::int64_t> ||
                 std::same_as<T, double> || std::same_as<T, std::string>;
using Amounts = std::map<std::string, double>;

class RecordWriter {
 public:
  template <typename Record>
  static Map write(const Record& record) {
    RecordWriter writer;
    fields(record, writer);
    return std::move(writer.map_);
  }

  template <typename T>
  void operator()(const char* name, const T& field) {
    if constexpr (Small<T>) {
      (*this)(name, static_cast<std::int64_t>(field));
    } else if constexpr (Scalar<T>) {
      if (field != T()) {
        add(name, field);
      }
    } else if (Map nested = write(field); !nested.empty()) {
      add(name, std::move(nested));
    }
  }
  template <typename T>
  void operator()(const char* name, const std::optional<T>& field) {
    if constexpr (Scalar<T>) {
      (*this)(name, field ? Value(*field) : Value());
    } else if (field) {
      add(name, write(*field));
    }
  }
  void operator()(const char* name, const Value& field) {
    if (!field.is_null()) {
      add(name, field);
    }
  }
  void operator()(const char* name, const Map& field) {
    if (!field.empty()) {
      add(name, field);
    }
  }
  void operator()(const char* name, const std::shared_ptr<const Map>& field) {
    (*this)(name, *field);
  }
  void operator()(const char* name, const std::vector<std::int64_t>& field) {
    if (!field.empty()) {
      add(name, List{{field.begin(), field.end()}});
    }
  }
  void operator()(const char* name, const std::vector<Placement>& field) {
    List records;
    for (const Placement& placement : field) {
      records.items.emplace_back(write(placement));
    }
    if (!field.empty()) {
      add(name, std::move(records));
    }
  }
  void operator()(const char* name, const Amounts& field) {
    Map amounts;
    for (const auto& [key, amount] : field) {
      amounts.append({key, amount});
    }
    (*this)(name, amounts);
  }

 private:
  void add(const char* name, Value value) {
    constexpr std::size_t kTypicalFields = 8;
    map_.reserve(kTypicalFields);
    map_.append({name, std::move(value)});
  }

  Map map_;
};

class Reader {
 public:
  template <typename Record>
  static void read(const Map& map, Record& record) {
    Reader reader(map);
    fields(record, reader);
  }

  template <typename T>
  void operator()(const char* name, T& field) {
    if (const Value* value = map_.find(name)) {
      try {
        assign(*value, field);
      } catch (const InvalidArgument& error) {
        throw InvalidArgument(fmt::format("{}: {}", name, error.what()));
      }
    }
  }

 private:
  explicit Reader(const Map& map) : map_(map) {}

  template <typename T>
  static void assign(const Value& value, T& field) {
    if constexpr (Small<T>) {
      if (value.as_int() < 0 || value.as_int() > static_cast<std::int64_t>(last_of(T()))) {
        throw InvalidArgument(fmt::format("{} is out of range", value.as_int()));
      }
      field = static_cast<T>(value.as_int());
    } else {
      read(value.as_map(), field);
    }
  }
  template <typename T>
  static void assign(const Value& value, std::optional<T>& field) {
    assign(value, field.emplace());
  }
  static void assign(const Value& value, bool& field) { field = value.as_bool(); }
  static void assign(const Value& value, std::int64_t& field) { field = value.as_int(); }
  static void assign(const Value& value, double& field) { field = value.as_double(); }
  static void assign(const Value& value, std::string& field) { field = value.as_string(); }
  static void assign(const Value& value, Value& field) { field = value; }
  static void assign(const Value& value, Map& field) { field = value.as_map(); }
  static void assign(const Value& value, std::shared_ptr<const Map>& field) {
    field = std::make_shared<const Map>(value.as_map());
  }
  template <typename T>
  static void assign(const Value& value, std::vector<T>& field) {
    for (const Value& item : value.as_list().items) {
      assign(item, field.emplace_back());
    }
  }
  static void assign(const Value& value, Amounts& field) {
    for (const Entry& entry : value.as_map()) {
      field[entry.key] = entry.value.as_double();
    }
  }

  const Map& map_;
};

template <std::size_t kKind = 0>
void read_fact(std::size_t kind, const Map& body, Fact& fact) {
  if constexpr (kKind == std::variant_size_v<decltype(fact.what)>) {
    throw InvalidArgument(fmt::format("there is no fact of kind {}", kind));
  } else if (kind == kKind) {
    Reader::read(body, fact.what.emplace<kKind>());
  } else {
    read_fact<kKind + 1>(kind, body, fact);
  }
}

}  // namespace

Map to_map(const Resources& resources) { return RecordWriter::write(resources); }
Map to_map(const Counters& counters) { return RecordWriter::write(counters); }
Map to_map(const CheckpointRef& checkpoint) { return RecordWriter::write(checkpoint); }
Map to_map(const Failure& failure) { return RecordWriter::write(failure); }
Map to_map(const Request& request) { return RecordWriter::write(request); }
Map to_map(const Trial& trial) { return RecordWriter::write(trial); }

void from_map(const Map& map, Resources& resources) { Reader::read(map, resources = {}); }
void from_map(const Map& map, Counters& counters) { Reader::read(map, counters = {}); }
void from_map(const Map& map, CheckpointRef& checkpoint) { Reader::read(map, checkpoint = {}); }
void from_map(const Map& map, Failure& failure) { Reader::read(map, failure = {}); }
void from_map(const Map& map, Request& request) { Reader::read(map, request = {}); }
void from_map(const Map& map, Trial& trial) { Reader::read(map, trial = {}); }

Map body_of(const Fact& fact) {
  return std::visit([](const auto& what) { return RecordWriter::write(what); }, fact.what);
}

Fact fact_from(std::size_t kind, const Map& body) {
  Fact fact;
  read_fact(kind, body, fact);
  return fact;
}

}  // namespace tunewright
