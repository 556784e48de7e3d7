#pragma once

#include <set>
#include <unordered_map>
#include <vector>

#include "schedule/pausing.h"
#include "schedule/running_quantile.h"
#include "schedule/scoring_scheduler.h"

namespace tunewright {

// Asynchronous successive halving as Li et al. (2020) gave it. A trial pauses at each rung, and is
// promoted once it is among the rung's best, which may be much later.
class PromotionAsha final : public ScoringScheduler {
 public:
  struct Options {
    ScoreOptions scoring{.time_attr = "training_iteration"};
    double max_t = 100;
    double grace_period = 1;
    double reduction_factor = 4;

    void read(OptionReader& reader);
  };

  explicit PromotionAsha(Options options);

  [[nodiscard]] Traits traits() const override { return kPromotingTraits; }
  Verdict on_result(const TrialView& view, TrialId trial, const Map& result) override;
  Effects on_complete(const TrialView& view, TrialId trial, const Map& result) override;
  Effects on_error(const TrialView& view, TrialId trial) override;
  Effects on_remove(const TrialView& view, TrialId trial) override;
  Choice choose(const TrialView& view) override;

 private:
  struct Rung {
    RunningQuantile cutoff;
    double count = 0;
    std::set<std::pair<double, TrialId>> members;  // the live trials that are here, by loss
  };
  struct Place {
    std::size_t rung = 0;
    double score = 0;
  };

  void reset(std::uint64_t seed) override;
  [[nodiscard]] Map state_options() const override;
  [[nodiscard]] Map save_state() const override;
  void load_state(const Map& state) override;

  void seat(TrialId trial, Place place);
  void forget(TrialId trial);
  // With `is_lenient`, a rung that has few trials promotes its best all the same.
  [[nodiscard]] bool is_promotable(Place place, bool is_lenient) const;

  Options options_;
  std::vector<double> milestones_;  // below max_t
  std::vector<Rung> rungs_;
  std::unordered_map<TrialId, Place> places_;
};

}  // namespace tunewright
