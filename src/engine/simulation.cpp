#include "engine/simulation.h"

namespace tunewright {
namespace {

class EmptyConfigs final : public Source {
 public:
  void prepare(const Context& context) override { total_ = context.num_samples; }
  [[nodiscard]] std::optional<std::int64_t> total() const override { return total_; }
  [[nodiscard]] bool is_adaptive() const override { return false; }
  Answer propose(TrialId trial, const std::string& /*trial_id*/) override {
    return total_ && trial >= *total_ ? Answer(Exhausted{}) : Answer(Proposal{});
  }
  void adopt(TrialId /*trial*/, const std::string& /*id*/, const Proposal& /*proposal*/) override {}
  [[nodiscard]] Map describe() const override { return {{"name", "empty"}}; }
  [[nodiscard]] Value save() const override { return {}; }
  bool load(const Value& /*state*/) override { return true; }

 private:
  std::optional<std::int64_t> total_;
};

}  // namespace

RunOptions simulation(Settings settings, PolicySet policies, SimulatedExecutor::Options workers) {
  constexpr double kVirtualTick = 3600;
  if (!policies.source) {
    policies.source = std::make_shared<EmptyConfigs>();
  }
  const std::uint64_t seed = settings.seed;
  return {.settings = std::move(settings),
          .seed = seed,
          .policies = std::move(policies),
          .executor = std::make_shared<SimulatedExecutor>(std::move(workers)),
          .searches_in_background = false,
          .tick_s = kVirtualTick};
}

}  // namespace tunewright
