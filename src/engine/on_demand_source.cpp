#include "engine/on_demand_source.h"

namespace tunewright {

SlotDecision OnDemandSource::decide(const TrialView& /*view*/, const FreeSlot& slot) {
  if (std::exchange(is_demanded_, false)) {
    Answer answer = slot.propose();
    if (auto* proposal = std::get_if<Proposal>(&answer)) {
      return slot::Start{.proposal = std::move(*proposal)};
    }
  }
  return Wait{};
}

Answer OnDemandSource::propose(TrialId trial, const std::string& trial_id) {
  exhaustion_.reset();
  Answer answer = source_->propose(trial, trial_id);
  if (auto* end = std::get_if<Exhausted>(&answer)) {
    exhaustion_ = std::move(*end);
    return Wait{};
  }
  return answer;
}

void OnDemandSource::on_end(TrialId trial, Observation::State state, const Map& result) {
  try {
    source_->on_end(trial, state, result);
  } catch (...) {
    deferred_ = deferred_ ? deferred_ : std::current_exception();
  }
}

void OnDemandSource::rethrow_deferred() {
  if (deferred_) {
    std::rethrow_exception(std::exchange(deferred_, nullptr));
  }
}

}  // namespace tunewright
