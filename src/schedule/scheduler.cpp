#include "tunewright/scheduler.h"

namespace tunewright {

void Scheduler::prepare(const std::optional<Objective>& /*objective*/, std::uint64_t /*seed*/) {}

Effects Scheduler::on_add(const TrialView& /*view*/, TrialId /*trial*/) { return {}; }

Verdict Scheduler::on_result(const TrialView& /*view*/, TrialId /*trial*/, const Map& /*result*/) {
  return {};
}

Effects Scheduler::on_complete(const TrialView& /*view*/, TrialId /*trial*/,
                               const Map& /*result*/) {
  return {};
}

Effects Scheduler::on_error(const TrialView& /*view*/, TrialId /*trial*/) { return {}; }

Effects Scheduler::on_remove(const TrialView& /*view*/, TrialId /*trial*/) { return {}; }

Choice Scheduler::choose(const TrialView& view) {
  const std::optional<TrialId> pending = view.first_startable(Status::kPending);
  return {.trial = pending ? pending : view.first_startable(Status::kPaused)};
}

Map Scheduler::describe() const { return {{"name", "fifo"}}; }

bool Scheduler::load(const Value& state) { return state.is_null(); }

bool Stopper::should_stop_all(double /*elapsed_s*/) { return false; }

void Stopper::forget(TrialId /*trial*/) {}

bool Stopper::load(const Value& state) { return state.is_null(); }

}  // namespace tunewright
