#include "exec/group_executor.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <unordered_map>

#include "exec/executor_decorator.h"
#include "exec/group.h"
#include "os/rendezvous.h"
#include "os/system_error.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

std::optional<bool> requested_gpu_sharing() {
  const char* variable = std::getenv("TUNEWRIGHT_WORKER_GPUS");
  const std::string value = variable != nullptr ? variable : "";
  if (!value.empty() && value != "all" && value != "own") {
    throw InvalidArgument("TUNEWRIGHT_WORKER_GPUS must be 'all' or 'own', not '" + value + "'");
  }
  return value.empty() ? std::nullopt : std::optional(value == "all");
}

class GroupExecutor final : public ExecutorDecorator {
 public:
  GroupExecutor(std::shared_ptr<Executor> inner, std::string experiment)
      : ExecutorDecorator(std::move(inner)), experiment_(std::move(experiment)) {}

  void execute(const Command& command) override {
    const auto* what = std::get_if<command::Start>(&command.what);
    if (what != nullptr && what->placement.resources.workers > 0) {
      start(command.trial, *what);
    } else if (const auto group = groups_.find(command.trial); group != groups_.end()) {
      group->second.execute(command);
    } else {
      inner().execute(command);
    }
  }

  void poll(double timeout_s, std::vector<Event>& events) override {
    if (groups_.empty()) {
      inner().poll(timeout_s, events);
      return;
    }
    for (auto& [trial, group] : groups_) {
      group.enforce_time_limit();
    }
    std::vector<Event> worker_events;
    inner().poll(timeout_s, worker_events);
    for (Event& event : worker_events) {
      const auto group = groups_.find(Group::trial_of(event.trial));
      if (group == groups_.end() || group->second.translate(event)) {
        if (group != groups_.end() && group->second.needs_shared_gpus()) {
          restart_with_shared_gpus(event, events);
        }
        events.push_back(std::move(event));
      }
      if (group != groups_.end() && group->second.is_over()) {
        ports_.erase(group->second.port());
        groups_.erase(group);
      }
    }
  }

 private:
  void start(TrialId trial, const command::Start& start) {
    const Membership membership{.size = start.placement.resources.workers,
                                .address = address_for(start.placement),
                                .port = pick_rendezvous_port(ports_)};
    for (std::int64_t rank = 1; rank < membership.size && !experiment_.empty(); ++rank) {
      const std::string folder = experiment_ + "/" + Group::directory_of(start.directory, rank);
      std::error_code error;
      std::filesystem::create_directories(folder, error);
      if (error) {
        throw_write_error("create " + folder, error.value());
      }
    }
    ports_.insert(membership.port);
    groups_.try_emplace(trial, inner(), trial, membership)
        .first->second.start(start, shares_gpus_.value_or(false));
  }

  // Scripts name a GPU either as 0 or by LOCAL_RANK. No list of devices suits both, and only the
  // second kind fails with the wrong one.
  void restart_with_shared_gpus(Event& event, std::vector<Event>& events) {
    if (!std::holds_alternative<event::Ended>(event.what) || shares_gpus_ == false) {
      return;
    }
    event.what = event::Ended{Failure{.kind = Failure::Kind::kLost}, true};
    if (!std::exchange(shares_gpus_, true)) {
      events.push_back({-1, 0,
                        event::Notice{"A worker named a GPU by its local rank. Its trial starts "
                                      "again, and workers now see all their trial's GPUs on their "
                                      "node. TUNEWRIGHT_WORKER_GPUS=all does so from the start."}});
    }
  }

  [[nodiscard]] std::string address_for(const Placement& placement) const {
    const bool is_together = std::ranges::all_of(
        placement.peers, [&](const Placement& peer) { return peer.node == placement.node; });
    return is_together ? "127.0.0.1" : nodes().at(placement.node).address;
  }

  std::string experiment_;
  std::unordered_map<TrialId, Group> groups_;
  std::set<std::int64_t> ports_;
  std::optional<bool> shares_gpus_ = requested_gpu_sharing();
};

}  // namespace

std::shared_ptr<Executor> with_groups(std::shared_ptr<Executor> executor, std::string experiment) {
  return std::make_shared<GroupExecutor>(std::move(executor), std::move(experiment));
}

}  // namespace tunewright
