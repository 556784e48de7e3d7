#include "driver/request_sender.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/values.h"
#include "engine/run.h"
#include "model/imported.h"
#include "model/space/revision.h"
#include "os/clock.h"
#include "store/inbox.h"
#include "store/remote/manifest.h"
#include "tunewright/policies.h"

namespace tunewright {
namespace {

using Action = Request::Action;

constexpr std::chrono::milliseconds kLocalPause(20);
constexpr std::chrono::milliseconds kRemotePause(1000);
// A remote driver renews its manifest well within this time.
constexpr double kRemoteSilenceS = 300;

std::uint64_t run_id_of(const Experiment& experiment) {
  const Map definition = experiment.definition();
  return definition.contains("run_id") ? static_cast<std::uint64_t>(definition["run_id"].as_int())
                                       : 0;
}

void set_at(Value& place, std::string_view path, const Value& value) {
  const std::string key(path.substr(0, path.find('/')));
  const std::string_view rest = path.substr(std::min(path.size(), key.size() + 1));
  if (place.is_list() && find_path(place, key) != nullptr) {
    Value& item = place.as_list().items[std::stoul(key)];
    rest.empty() ? void(item = value) : set_at(item, rest, value);
    return;
  }
  Map& map = place.is_map() ? place.as_map() : (place = Map()).as_map();
  if (rest.empty() || map.contains(path)) {
    map.set(path, value);
    return;
  }
  Value inner = map.contains(key) ? map[key] : Value();
  set_at(inner, rest, value);
  map.set(key, std::move(inner));
}

// The searched part of the trial's config, with the changes.
Map changed_config(const Trial& trial, const Map& changes) {
  Value point = Map();
  for (const Entry& entry : trial.plan.config) {
    if (std::ranges::any_of(trial.plan.varied, [&](const Entry& varied) {
          return is_within(varied.key, entry.key);
        })) {
      point.as_map().append(entry);
    }
  }
  for_each_flat(changes,
                [&](std::string_view key, const Value& value) { set_at(point, key, value); });
  return std::move(point.as_map());
}

}  // namespace

RequestSender::RequestSender(OpenedPlace place, double wait_s)
    : place_(std::move(place)), wait_s_(wait_s), run_id_(run_id_of(*place_.experiment)) {
  if (!(wait_s >= 0)) {
    throw InvalidArgument(fmt::format("the time to wait must be at least 0, not {}", wait_s));
  }
  const Map definition = place_.experiment->definition();
  if (is_imported(definition)) {
    throw InvalidArgument(
        "these are another tool's results, which take no requests until an import of them is "
        "resumed");
  }
  if (!definition.contains("name")) {
    throw InvalidArgument(
        definition.empty()
            ? "the experiment has not started yet"
            : "this is a study, whose own program decides what runs: it takes no requests");
  }
}

const Experiment& RequestSender::experiment() {
  if (!place_.remote) {
    place_.experiment->refresh();
  } else if (OpenedPlace latest = open_remote(place_.remote, {});
             run_id_of(*latest.experiment) == run_id_) {
    place_ = std::move(latest);
  }
  return *place_.experiment;
}

bool RequestSender::has_driver() const {
  if (!place_.remote) {
    return place_.experiment->has_driver();
  }
  const std::optional<remote::Manifest> manifest = remote::latest_manifest(*place_.remote);
  const double now =
      std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
  return manifest && !manifest->driver.empty() && now - manifest->unix_time < kRemoteSilenceS;
}

// The driver decides; this spares a request that would wait for days only to be refused.
void RequestSender::check(const Request& request) const {
  const Experiment& experiment = *place_.experiment;
  if (request.action == Action::kStopRun) {
    throw InvalidArgument("no driver is running this experiment, so there is nothing to stop");
  }
  const Map definition = experiment.definition();
  const Value* described = definition.find_flat("source/space");
  const Space space =
      described != nullptr && described->is_map() ? Space::from_description(*described) : Space();
  if (request.action == Action::kAdd) {
    if (const Layout layout(space); !layout.parameters().empty()) {
      preset_of_added(layout, request.arguments);
    }
  } else if (request.action != Action::kSet) {
    if (!is_live(experiment.status(request.trial.value()))) {
      throw InvalidArgument(fmt::format("trial {} has already ended", *request.trial));
    }
  } else if (const Value* ranges = request.arguments.find(setting::kRanges)) {
    with_ranges(space, ranges->as_map());
  }
}

Reply RequestSender::send(Request request, const std::function<void()>& while_waiting) {
  const Experiment& now = experiment();
  if (request.action == Action::kSet) {
    check_changes(request.arguments);
    if (const Value* stopper = request.arguments.find(setting::kStopper);
        stopper != nullptr && stopper->as_map()["name"] != Value("none")) {
      make_stopper(stopper->as_map())->prepare(now.objectives());
    }
  } else if (request.action == Action::kAdd && request.trial) {
    request.arguments = changed_config(now.trial(*request.trial), request.arguments);
  }
  bool is_driven = has_driver();
  if (!is_driven) {
    check(request);
  }
  Inbox::sign(request);
  const Inbox inbox(now.directory(), run_id_);
  place_.remote ? inbox.post_to(*place_.remote, request) : inbox.post(request);

  const double deadline = monotonic_seconds() + (Run::is_stepping_here() ? 0 : wait_s_);
  while (is_driven && monotonic_seconds() < deadline) {
    std::this_thread::sleep_for(place_.remote ? kRemotePause : kLocalPause);
    while_waiting();
    is_driven = has_driver();  // before the reading, which then has all that an ended driver wrote
    experiment();
    if (std::optional<Reply> reply = reply_to(request.id)) {
      return *std::move(reply);
    }
  }
  return {.text =
              is_driven
                  ? "The driver has yet to answer. The request waits in the experiment's directory."
              : request.action == Action::kStopRun
                  ? "The run has ended meanwhile."
                  : "No driver is running. The request waits for the next resume."};
}

std::optional<Reply> RequestSender::reply_to(const std::string& id) const {
  for (const Fact& fact : place_.experiment->requests()) {
    if (const auto& outcome = std::get<fact::Steered>(fact.what); outcome.request.id == id) {
      return outcome.is_refused ? throw InvalidArgument(outcome.answer)
                                : Reply{true, outcome.answer, outcome.added};
    }
  }
  return std::nullopt;
}

Map RequestSender::changes_so_far() {
  std::vector<Request> requests = waiting_requests(experiment());
  for (const Fact& fact : place_.experiment->requests()) {
    if (const auto& outcome = std::get<fact::Steered>(fact.what); !outcome.is_refused) {
      requests.push_back(outcome.request);
    }
  }
  Map changes;
  for (const Request& request : requests) {
    if (request.action == Action::kSet) {
      deep_merge(changes, request.arguments);
    }
  }
  return changes;
}

std::vector<Request> waiting_requests(const Experiment& experiment) {
  const std::vector<Fact> answered = experiment.requests();
  std::vector<Request> waiting;
  for (Inbox::Letter& letter : Inbox(experiment.directory(), run_id_of(experiment)).letters()) {
    if (letter.damage.empty() && std::ranges::none_of(answered, [&](const Fact& fact) {
          return std::get<fact::Steered>(fact.what).request.id == letter.request.id;
        })) {
      waiting.push_back(std::move(letter.request));
    }
  }
  return waiting;
}

}  // namespace tunewright
