#include <fmt/format.h>

#include <array>

#include "base/json.h"
#include "exec/cluster/backend.h"
#include "exec/local/output_tail.h"
#include "model/record_codec.h"
#include "os/memory_file.h"
#include "os/socket.h"
#include "os/spawn.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr double kLauncherExitSeconds = 20;
constexpr const char* kLauncherProgram =
    "import sys\n"
    "sys.path[:] = filter(None, sys.path)\n"
    "try: from tunewright._cluster.ray_launcher import main\n"
    "except ImportError as error: sys.exit(f\"the Ray back end needs the tunewright Python package "
    "and Ray in {sys.executable} ({error}): pip install 'tunewright[ray]'\")\n"
    "main()";

// Ray runs in a separate Python process, the launcher. The two exchange lines of JSON.
class RayBackend final : public Backend {
 public:
  explicit RayBackend(RayOptions options) : options_(std::move(options)) {}
  ~RayBackend() override {
    if (poller_ != nullptr) {
      poller_->remove(control_.get());
    }
    shut_down(control_);
    launcher_.reap_all(kLauncherExitSeconds);
  }

  [[nodiscard]] bool is_elastic() const override { return true; }

  void open(Poller& poller, Listener& listener) override {
    auto [ours, theirs] = make_socket_pair();
    control_ = std::move(ours);
    if (!find_program(options_.python)) {
      throw InvalidArgument(
          fmt::format("the Ray back end needs the tunewright Python package, but there is no {}: "
                      "name an interpreter in TUNEWRIGHT_PYTHON",
                      options_.python));
    }
    launcher_.add(spawn({.arguments = {options_.python, "-c", kLauncherProgram},
                         .descriptors = {-1, output_.get(), output_.get(), theirs.get()}}));
    poller_ = &poller;
    listener_ = &listener;
    poller.add(control_.get(), [this] { read(); });
    send({{"address", options_.address},
          {"waits", options_.waits_for_nodes ? Value(*options_.waits_for_nodes) : Value()}});
  }

  void request(std::int64_t lease, const Resources& share) override {
    send({{"request", lease}, {"share", to_map(share)}, {"text", to_string(share)}});
  }
  void release(std::int64_t lease) override { send({{"release", lease}}); }

  // The launcher sends the cause before it closes the stream.
  std::string on_disconnect(std::int64_t host) override {
    while (read()) {
    }
    auto cause = causes_.extract(host);
    return cause ? std::move(cause.mapped()) : "";
  }

 private:
  void send(const Map& message) const {
    const std::string line = to_json(message) + "\n";
    // If the launcher has gone, the next read reports that.
    std::string_view rest = line;
    for (IoResult sent; !rest.empty() && !sent.is_closed; rest.remove_prefix(sent.bytes)) {
      sent = send_some(control_, rest, {}, Blocking::kYes);
    }
  }

  // False if nothing was waiting.
  bool read() {
    std::array<char, 16384> block;
    const IoResult received = receive_some(control_, block, streams_, Blocking::kNo);
    if (received.is_closed) {
      poller_->remove(control_.get());
      launcher_.reap_all(kLauncherExitSeconds);
      throw Error("the connection to Ray has ended: " + tail_.last_lines());
    }
    unread_.append(block.data(), received.bytes);
    for (auto end = unread_.find('\n'); end != std::string::npos; end = unread_.find('\n')) {
      const Value message = parse_json(std::string_view(unread_).substr(0, end));
      unread_.erase(0, end + 1);
      handle(message.as_map());
    }
    return received.bytes > 0;
  }

  void handle(const Map& message) {
    if (const Value* error = message.find("error")) {
      throw InvalidArgument(error->as_string());
    }
    if (const Value* host = message.find("stream_of")) {
      Descriptor stream = std::move(streams_.at(0));
      streams_.erase(streams_.begin());
      listener_->on_host(host->as_int(), std::move(stream));
    } else if (const Value* cause = message.find("cause")) {
      causes_[message["host"].as_int()] = cause->as_string();
    } else if (const Value* notice = message.find("notice")) {
      listener_->on_notice(notice->as_string());
    } else if (const Value* total = message.find("total")) {
      Capacity capacity;
      from_map(total->as_map(), capacity.total);
      from_map(message["largest"].as_map(), capacity.largest);
      listener_->on_capacity(std::move(capacity));
    } else {
      std::vector<std::string> gpus;
      for (const Value& gpu : message["gpus"].as_list().items) {
        gpus.push_back(gpu.as_string());
      }
      listener_->on_grant(message["grant"].as_int(), message["host"].as_int(), std::move(gpus));
    }
  }

  RayOptions options_;
  Descriptor output_ = make_memory_file("tunewright-ray");
  OutputTail tail_{path_of(output_), 0};
  Descriptor control_;
  std::string unread_;
  std::vector<Descriptor> streams_;  // that have come ahead of the ends of their lines
  Poller* poller_ = nullptr;
  Listener* listener_ = nullptr;
  std::map<std::int64_t, std::string> causes_;  // of lost hosts
  Children launcher_;
};

}  // namespace

std::unique_ptr<Backend> make_ray_backend(RayOptions options) {
  return std::make_unique<RayBackend>(std::move(options));
}

}  // namespace tunewright
