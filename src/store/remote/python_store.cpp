#include "store/remote/python_store.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <mutex>

#include "base/json.h"
#include "base/utf8.h"
#include "os/line_server.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

// If the package is missing, the program exits without a traceback, and the caller explains.
constexpr const char* kProgram =
    "import sys\n"
    "sys.path[:] = filter(None, sys.path)\n"
    "try: from tunewright._storage.mover import main\n"
    "except ImportError: sys.exit(1)\n"
    "main()";

List pairs_of(std::span<const ObjectStore::Transfer> transfers) {
  List pairs;
  for (const auto& [file, key] : transfers) {
    pairs.items.emplace_back(List{{escape_bytes(file.native()), escape_bytes(key)}});
  }
  return pairs;
}

// A child process that runs kProgram, and so answers each line of JSON with another.
struct Helper {
  explicit Helper(const SpawnRequest& program) : server(program) {}

  // Nothing if the child has ended.
  [[nodiscard]] std::optional<Value> ask(const char* method, Value argument) const {
    const auto line = server.ask(to_json(List{{method, std::move(argument)}}) + '\n');
    return line ? std::optional(parse_json(*line)) : std::nullopt;
  }

  LineServer server;  // Ctrl-C does not reach it: an interrupted run still has to be uploaded
  bool is_busy = true;
  bool is_connected = false;
};

Value result_of(const Value& answer) {
  if (const Value* error = answer.as_map().find("error")) {
    throw StorageError(error->as_string());
  }
  return answer.as_map()["result"];
}

// One child for each thread that calls at the same time.
class ChildStore final : public PythonStore {
 public:
  ChildStore(std::string python, std::string uri, std::vector<std::string> environment)
      : program_{{std::move(python), "-c", kProgram}, std::move(environment)},
        uri_(std::move(uri)),
        name_(call("check", {}).as_string()) {}

  [[nodiscard]] std::string name() const override { return name_; }

  void cancel() override {
    const std::scoped_lock lock(mutex_);
    is_cancelled_ = true;
    for (const Helper& helper : helpers_) {
      helper.server.kill();
    }
  }

 private:
  using Helpers = std::list<Helper>;

  Value call(const char* method, Value argument) override {
    const auto helper = take();
    std::optional<Value> answer;
    if (!helper->is_connected) {
      answer = helper->ask("open", uri_);
      helper->is_connected = answer && !answer->as_map().contains("error");
    }
    const bool is_connected = helper->is_connected;
    if (is_connected) {
      answer = helper->ask(method, std::move(argument));
    }
    const std::scoped_lock lock(mutex_);
    if (answer) {
      helper->is_busy = false;
      return result_of(*answer);
    }
    helpers_.erase(helper);
    throw StorageError(
        is_connected
            ? "the Python process that moves files has ended"
            : fmt::format("remote storage needs the tunewright Python package, which {} cannot "
                          "import: pip install 'tunewright[storage]', or name another interpreter "
                          "in TUNEWRIGHT_PYTHON",
                          program_.arguments.front()));
  }

  Helpers::iterator take() {
    const std::scoped_lock lock(mutex_);
    if (is_cancelled_) {
      throw StorageError("the transfer was cancelled");
    }
    const auto idle = std::ranges::find(helpers_, false, &Helper::is_busy);
    if (idle == helpers_.end()) {
      return helpers_.emplace(helpers_.end(), program_);
    }
    idle->is_busy = true;
    return idle;
  }

  std::mutex mutex_;
  Helpers helpers_;
  bool is_cancelled_ = false;
  SpawnRequest program_;
  std::string uri_;
  std::string name_;
};

}  // namespace

std::string PythonStore::address() { return call("address", {}).as_string(); }

void PythonStore::copy(std::span<const Copy> copies) {
  List pairs;
  for (const auto& [source, target] : copies) {
    pairs.items.emplace_back(List{{escape_bytes(source), escape_bytes(target)}});
  }
  call("copy", std::move(pairs));
}

void PythonStore::upload(std::span<const Transfer> transfers) {
  call("upload", pairs_of(transfers));
}

void PythonStore::download(std::span<const Transfer> transfers) {
  call("download", pairs_of(transfers));
}

std::vector<ObjectStore::Object> PythonStore::list(const std::string& folder) {
  const Value found = call("list", escape_bytes(folder));
  std::vector<Object> objects;
  for (const Value& pair : found.as_list().items) {
    const std::vector<Value>& parts = pair.as_list().items;
    objects.push_back({unescape_bytes(parts.at(0).as_string()), parts.at(1).as_int()});
  }
  return objects;
}

void PythonStore::remove(const std::string& key) { call("remove", escape_bytes(key)); }

void PythonStore::remove_folder(const std::string& folder) {
  call("remove_folder", escape_bytes(folder));
}

bool is_remote(std::string_view place) {
  return place.find("://") != std::string_view::npos && !place.starts_with("file://");
}

std::shared_ptr<ObjectStore> connect_through_python(
    std::string python, std::string uri, const std::map<std::string, std::string>& environment) {
  return std::make_shared<ChildStore>(std::move(python), std::move(uri),
                                      to_assignments(environment));
}

}  // namespace tunewright
