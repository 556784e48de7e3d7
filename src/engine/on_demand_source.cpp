#include "engine/on_demand_source.h"

#include <tuple>

#include "model/rerun.h"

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
  if (dequeued_ < enqueued_.items.size()) {
    return source_->complete(trial, enqueued_.items[dequeued_].as_map());
  }
  Answer answer = source_->propose(trial, trial_id);
  if (auto* end = std::get_if<Exhausted>(&answer)) {
    exhaustion_ = std::move(*end);
    return Wait{};
  }
  return answer;
}

void OnDemandSource::enqueue(const Map& point, TrialId next,
                             std::optional<std::int64_t> num_samples) {
  std::ignore = source_->complete(next, point);
  source_->set_samples(num_samples, std::ssize(enqueued_.items) + 1);
  enqueued_.items.emplace_back(point);
}

void OnDemandSource::recall(List points, std::optional<std::int64_t> num_samples) {
  enqueued_ = std::move(points);
  source_->set_samples(num_samples, std::ssize(enqueued_.items));
}

void OnDemandSource::adopt(TrialId trial, const std::string& trial_id, const Proposal& proposal) {
  if (dequeued_ < enqueued_.items.size() && is_added(proposal.memo)) {
    ++dequeued_;
  }
  source_->adopt(trial, trial_id, proposal);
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
