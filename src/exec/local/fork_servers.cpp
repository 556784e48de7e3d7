#include "exec/local/fork_servers.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "os/clock.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

// Trials wait for a server for a few times as long as they took for its imports. It may hang.
constexpr double kPatienceFactor = 3;
constexpr double kLeastPatienceSeconds = 1;
constexpr double kSlowImportSeconds = 0.5;

}  // namespace

ForkServers::ForkServers(LaunchContext& context, const WorkerResources& resources,
                         std::function<void()> on_change)
    : on_change_(std::move(on_change)),
      line_{std::make_shared<Launcher>(context, resources, [this] { handle_change(); })} {}

bool ForkServers::has(const Launcher& launcher) const {
  return std::ranges::any_of(line_, [&](const auto& own) { return own.get() == &launcher; });
}

bool ForkServers::is_worth_waiting_for() const {
  return launcher()->state() == Launcher::State::kLoading ||
         (next_ && monotonic_seconds() < wait_until_);
}

void ForkServers::learn(wire::Import import) {
  if (import.seconds >= kSlowImportSeconds && std::ranges::count(slow_names_, import.name) == 0) {
    slow_names_.push_back(import.name);
  }
  plan_.observe(std::move(import));
  extend();
}

bool ForkServers::unlearn(const std::string& name) {
  if (!plan_.withdraw(name)) {
    return false;
  }
  next_.reset();
  line_.resize(std::min(line_.size(), plan_.loaded_batches() + 1));
  extend();
  return true;
}

std::vector<std::string> ForkServers::take_notices() { return std::exchange(notices_, {}); }

void ForkServers::extend() {
  if (next_ || !is_learning_ || launcher()->state() != Launcher::State::kForking) {
    return;
  }
  std::optional<wire::Preload> preload = plan_.propose();
  if (!preload) {
    return;
  }
  wait_until_ = monotonic_seconds() + kLeastPatienceSeconds;
  for (const wire::Import& import : preload->imports) {
    wait_until_ += kPatienceFactor * import.seconds;
  }
  try {
    next_ =
        std::make_shared<Launcher>(launcher(), *std::move(preload), [this] { handle_change(); });
  } catch (const Error&) {
    is_learning_ = false;  // descriptors are short, and trials need them more
  }
}

void ForkServers::handle_change() {
  if (next_ && next_->state() != Launcher::State::kLoading) {
    settle_next();
  }
  // A copy, since the call may destroy this object.
  const std::function<void()> on_change = on_change_;
  on_change();
}

void ForkServers::settle_next() {
  const std::shared_ptr<Launcher> next = std::move(next_);
  const auto& [hazard, culprit] = next->refusal();
  if (next->state() == Launcher::State::kForking) {
    plan_.accept();
    line_.push_back(next);
  } else if (culprit.empty()) {
    plan_.abandon();
  } else {
    plan_.refuse(culprit);
  }
  if (std::ranges::count(slow_names_, culprit) > 0) {
    notices_.push_back(fmt::format(
        "Each trial imports {} for itself, which is slower than importing it ahead: {}.", culprit,
        hazard));
  }
  extend();
}

void ForkServers::stop() {
  is_learning_ = false;
  next_.reset();
  // The first server's supervisor ends the others, which are its descendants.
  line_.resize(1);
  line_.front()->stop_server();
}

}  // namespace tunewright
