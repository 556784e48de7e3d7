#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "engine/slot_policy.h"
#include "search/source.h"

namespace tunewright {

// Adapts a source to a caller who decides when trials start, and who may go on after any error.
// It is the slot policy too, and starts one trial for each call of `demand`.
class OnDemandSource final : public Source, public SlotPolicy {
 public:
  explicit OnDemandSource(std::shared_ptr<Source> source) : source_(std::move(source)) {}

  void demand() { is_demanded_ = true; }
  // Set if the latest demand found the source exhausted. The controller is not told, because it
  // would end the run, while an abandoned trial may free a config again.
  [[nodiscard]] const std::optional<Exhausted>& exhaustion() const { return exhaustion_; }
  // Throws what the source threw when it was told of a trial's end. The error is deferred because
  // a controller cannot be used after an exception in the middle of an event.
  void rethrow_deferred();

  // The point is proposed before the source's own, and uses up none of its samples. Throws as
  // `complete` does.
  void enqueue(const Map& point, TrialId next, std::optional<std::int64_t> num_samples);
  // All that were ever enqueued. Give them to `recall` before a replay.
  [[nodiscard]] const List& enqueued() const { return enqueued_; }
  void recall(List points, std::optional<std::int64_t> num_samples);

  SlotDecision decide(const TrialView& view, const FreeSlot& slot) override;
  Answer propose(TrialId trial, const std::string& trial_id) override;
  void on_end(TrialId trial, Observation::State state, const Map& result) override;

  void prepare(const Context& context) override { source_->prepare(context); }
  [[nodiscard]] std::optional<std::int64_t> total() const override { return source_->total(); }
  [[nodiscard]] bool is_adaptive() const override { return source_->is_adaptive(); }
  void adopt(TrialId trial, const std::string& trial_id, const Proposal& proposal) override;
  void on_result(TrialId trial, const Map& result,
                 const std::optional<Fidelity>& fidelity) override {
    source_->on_result(trial, result, fidelity);
  }
  void on_pause(TrialId trial, bool paused) override { source_->on_pause(trial, paused); }
  [[nodiscard]] Map describe() const override { return source_->describe(); }
  [[nodiscard]] Value save() const override { return source_->save(); }
  bool load(const Value& state) override { return source_->load(state); }

 private:
  std::shared_ptr<Source> source_;
  List enqueued_;
  std::size_t dequeued_ = 0;
  bool is_demanded_ = false;
  std::optional<Exhausted> exhaustion_;
  std::exception_ptr deferred_;
};

}  // namespace tunewright
