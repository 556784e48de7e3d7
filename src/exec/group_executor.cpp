#include "exec/group_executor.h"

#include <algorithm>
#include <filesystem>
#include <unordered_map>

#include "exec/executor_decorator.h"
#include "exec/group.h"
#include "os/rendezvous.h"
#include "os/system_error.h"

namespace tunewright {
namespace {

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
    groups_.try_emplace(trial, inner(), trial, membership).first->second.start(start);
  }

  [[nodiscard]] std::string address_for(const Placement& placement) const {
    const bool is_together = std::ranges::all_of(
        placement.peers, [&](const Placement& peer) { return peer.node == placement.node; });
    return is_together ? "127.0.0.1" : nodes().at(placement.node).address;
  }

  std::string experiment_;
  std::unordered_map<TrialId, Group> groups_;
  std::set<std::int64_t> ports_;
};

}  // namespace

std::shared_ptr<Executor> with_groups(std::shared_ptr<Executor> executor, std::string experiment) {
  return std::make_shared<GroupExecutor>(std::move(executor), std::move(experiment));
}

}  // namespace tunewright
