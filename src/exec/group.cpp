#include "exec/group.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace tunewright {
namespace {

constexpr TrialId kRankStride = TrialId{1} << 40;
// The least time, unless the limit itself is shorter, that the other ranks get after rank 0's end.
constexpr double kPeerExitSeconds = 10;

// When one worker dies the others raise, and their errors may arrive first. The death is the cause.
int priority_as_cause(const Failure& failure) {
  switch (failure.kind) {
    case Failure::Kind::kRaised:
      return 0;
    case Failure::Kind::kCrashed:
      return 1;
    case Failure::Kind::kLost:
      return 2;
    default:
      return 3;
  }
}

// As CUDA and HIP say it, and as Lightning does.
bool names_hidden_gpu(const Failure& failure) {
  return std::ranges::any_of(std::array{"invalid device ordinal", "But your machine only has"},
                             [&](const char* words) {
                               return failure.message.find(words) != std::string::npos ||
                                      failure.details.find(words) != std::string::npos;
                             });
}

// Each worker's first GPU comes before any second one, so that a local rank is its index.
std::vector<std::string> gpus_on(std::int64_t node, const std::vector<Placement>& placements,
                                 const std::vector<Node>& nodes) {
  std::vector<std::string> names;
  for (std::size_t turn = 0; turn < placements.front().gpus.size(); ++turn) {
    for (const Placement& placement : placements) {
      const std::string& name = nodes.at(placement.node).gpus.at(placement.gpus.at(turn));
      if (placement.node == node && std::ranges::count(names, name) == 0) {
        names.push_back(name);
      }
    }
  }
  return names;
}

}  // namespace

Group::Group(Executor& executor, TrialId trial, Membership membership)
    : executor_(executor),
      trial_(trial),
      membership_(std::move(membership)),
      members_(static_cast<std::size_t>(membership_.size)),
      running_(membership_.size) {}

TrialId Group::worker_id(TrialId trial, std::int64_t rank) { return trial + (rank * kRankStride); }

TrialId Group::trial_of(TrialId worker) { return worker % kRankStride; }

std::string Group::directory_of(const std::string& trial_directory, std::int64_t rank) {
  return rank == 0 ? trial_directory : fmt::format("{}/rank_{}", trial_directory, rank);
}

void Group::start(const command::Start& start, bool shares_gpus) {
  std::vector<Placement> placements{start.placement};  // by rank
  std::ranges::copy(std::exchange(placements[0].peers, {}), std::back_inserter(placements));
  std::vector<std::int64_t> nodes(placements.size());
  std::ranges::transform(placements, nodes.begin(), &Placement::node);
  const bool has_gpus = !start.placement.gpus.empty();
  const std::vector<Node> offered = has_gpus ? executor_.nodes() : std::vector<Node>();
  time_limit_s_ = start.time_limit_s;
  started_at_ = executor_.now();
  std::map<std::int64_t, std::int64_t> node_ranks;
  for (std::int64_t rank = 0; rank < membership_.size; ++rank) {
    const std::int64_t node = nodes.at(rank);
    command::Start own = start;
    own.directory = directory_of(start.directory, rank);
    own.placement = placements.at(rank);
    // While rank 0 waits for the driver, the others wait for rank 0, where no supervisor sees it.
    own.time_limit_s = rank == 0 ? start.time_limit_s : std::nullopt;
    own.group = membership_;
    own.group->rank = rank;
    own.group->local_rank = std::count(nodes.begin(), nodes.begin() + rank, node);
    own.group->local_size = std::ranges::count(nodes, node);
    own.group->node_rank = node_ranks.try_emplace(node, std::ssize(node_ranks)).first->second;
    const std::vector<std::string> gpus = gpus_on(node, placements, offered);
    members_[rank].has_too_few_gpus = has_gpus && std::ssize(gpus) < own.group->local_size;
    members_[rank].has_hidden_gpus = !shares_gpus && gpus.size() > own.placement.gpus.size();
    if (shares_gpus) {
      own.group->visible_gpus = gpus;
    }
    send(rank, std::move(own));
  }
}

void Group::execute(const Command& command) {
  send(0, command.what);
  if (std::holds_alternative<command::Stop>(command.what)) {
    is_stopped_ = true;
    send_to_peers(command::Stop{});
  } else if (std::holds_alternative<command::Kill>(command.what)) {
    is_stopped_ = true;
    send_to_peers(command::Kill{});
  } else if (const auto* extension = std::get_if<command::Extend>(&command.what)) {
    extension->add_to(time_limit_s_);
  } else if (!std::holds_alternative<command::Save>(command.what)) {
    if (const auto* change = std::get_if<command::Switch>(&command.what)) {
      switches_[members_[0].answers] = *change;
    }
    ++members_[0].answers;
    answer_peers();
  }
}

bool Group::translate(Event& event) {
  const std::int64_t rank = event.trial / kRankStride;
  event.trial = trial_;
  if (auto* ended = std::get_if<event::Ended>(&event.what)) {
    end(rank, std::move(ended->failure));
    ended->failure = failure_;
    ended->was_given_up = was_given_up_ |= ended->was_given_up;
    ended->is_with_node = has_lost_node_ |= ended->is_with_node;
    return is_over();
  }
  if (rank > 0 && std::holds_alternative<event::Reported>(event.what)) {
    members_[rank].is_waiting = true;
    answer_peers();
    return false;
  }
  return true;
}

void Group::enforce_time_limit() {
  if (!peers_deadline_ || executor_.now() < *peers_deadline_) {
    return;
  }
  peers_deadline_.reset();
  if (!failure_ && !is_stopped_) {
    failure_ = {.kind = Failure::Kind::kTimedOut,
                .message = fmt::format("passed its time limit of {:g} s (after rank 0 had ended)",
                                       *time_limit_s_)};
    send_to_peers(command::Kill{});
  }
}

void Group::send(std::int64_t rank, decltype(Command::what) what) {
  if (!members_[rank].has_ended) {
    executor_.execute({worker_id(trial_, rank), std::move(what)});
  }
}

void Group::send_to_peers(const decltype(Command::what)& what) {
  for (std::int64_t rank = 1; rank < membership_.size; ++rank) {
    send(rank, what);
  }
}

void Group::answer_peers() {
  for (std::int64_t rank = 1; rank < membership_.size && !is_stopped_ && !failure_; ++rank) {
    Member& member = members_[rank];
    const bool has_answer = member.answers < members_[0].answers;
    if (!member.is_waiting || (!has_answer && !members_[0].has_ended)) {
      continue;
    }
    member.is_waiting = false;
    if (!has_answer) {
      send(rank, command::Stop{});
    } else if (const auto change = switches_.find(member.answers++); change != switches_.end()) {
      send(rank, change->second);
    } else {
      send(rank, command::Continue{});
    }
  }
}

void Group::end(std::int64_t rank, std::optional<Failure> failure) {
  members_[rank].has_ended = true;
  --running_;
  if (rank == 0 && time_limit_s_) {
    peers_deadline_ = std::max(started_at_ + *time_limit_s_,
                               executor_.now() + std::min(*time_limit_s_, kPeerExitSeconds));
  }
  // After a Stop only rank 0's outcome counts, since the other ranks may be cut off mid-step.
  if (!failure || (is_stopped_ && rank > 0)) {
    answer_peers();
    return;
  }
  if (members_[rank].has_too_few_gpus && names_hidden_gpu(*failure)) {
    failure->message += ". Workers that share a GPU cannot name it by LOCAL_RANK: use device 0";
  } else if (members_[rank].has_hidden_gpus && names_hidden_gpu(*failure)) {
    needs_shared_gpus_ = true;
  }
  const bool is_first = !failure_;
  if (is_first || priority_as_cause(*failure) > priority_as_cause(*failure_)) {
    failure_ = std::move(failure);
    if (rank > 0) {
      failure_->message = fmt::format("{} (in the worker of rank {})", failure_->message, rank);
    }
  }
  if (is_first) {
    send(0, command::Kill{});
    send_to_peers(command::Kill{});
  }
}

}  // namespace tunewright
