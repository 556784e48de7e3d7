#include "engine/only_stopping.h"

#include <fmt/format.h>

#include "base/values.h"
#include "tunewright/error.h"

namespace tunewright {

namespace {

Effects annotations_in(Effects effects) {
  std::erase_if(effects, [](const Effect& effect) {
    return !std::holds_alternative<effect::Annotate>(effect);
  });
  return effects;
}

class OnlyStopping final : public Scheduler {
 public:
  explicit OnlyStopping(std::shared_ptr<Scheduler> inner) : inner_(std::move(inner)) {}

  [[nodiscard]] Traits traits() const override {
    return {.stops_early = inner_->traits().stops_early,
            .amends_results = inner_->traits().amends_results};
  }
  void prepare(const std::optional<Objective>& objective, std::uint64_t seed) override {
    inner_->prepare(objective, seed);
  }
  void serve(const std::vector<Objective>& objectives,
             const std::vector<std::string>& result_constraints) override {
    inner_->serve(objectives, result_constraints);
  }
  Effects on_add(const TrialView& view, TrialId trial) override {
    inner_->on_add(view, trial);
    return {};
  }
  Verdict on_result(const TrialView& view, TrialId trial, const Map& result) override {
    Verdict verdict = inner_->on_result(view, trial, result);
    return {verdict.decision == Decision::kStop ? Decision::kStop : Decision::kContinue,
            annotations_in(std::move(verdict.effects))};
  }
  Effects on_complete(const TrialView& view, TrialId trial, const Map& result) override {
    inner_->on_complete(view, trial, result);
    return {};
  }
  Effects on_error(const TrialView& view, TrialId trial) override {
    inner_->on_error(view, trial);
    return {};
  }
  [[nodiscard]] Map describe() const override { return inner_->describe(); }

 private:
  std::shared_ptr<Scheduler> inner_;
};

}  // namespace

std::shared_ptr<Scheduler> only_stopping(std::shared_ptr<Scheduler> scheduler) {
  if (!scheduler) {
    return std::make_shared<Scheduler>();
  }
  const Scheduler::Traits traits = scheduler->traits();
  const Map described = scheduler->describe();
  if (traits.changes_configs || traits.limits_running_only || traits.resumes_first ||
      described.number("hard_stop") == 0.0) {
    throw InvalidArgument(fmt::format(
        "the scheduler {} pauses or changes trials, which a study cannot do: use asha, racing or "
        "median_stopping_rule with hard_stop, or a Tuner",
        to_text(described["name"])));
  }
  return std::make_shared<OnlyStopping>(std::move(scheduler));
}

}  // namespace tunewright
