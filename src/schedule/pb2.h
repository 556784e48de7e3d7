#pragma once

#include <unordered_map>

#include "schedule/gain_model.h"
#include "schedule/pbt.h"

namespace tunewright {

// Population based bandits: population based training whose explore step asks a GainModel.
class Pb2 final : public PopulationScheduler {
 public:
  struct Options {
    PopulationScheduler::Options population;
    Map bounds;                         // under each key, [low, high] or a map of these
    ExploreFunction custom_explore_fn;  // applied last; may be empty

    void read(OptionReader& reader);
  };

  explicit Pb2(Options options);

 private:
  struct Range {
    std::string path;  // a flat key
    double low;
    double high;
  };
  struct MemberHistory {
    GainModel::Context latest;
    std::vector<double> hyperparameters;        // in use since `latest`; empty unless numeric
    std::optional<GainModel::Context> sampled;  // the context of the latest sample
  };

  void fill(Map& config, Rng& rng) override;
  Map explore(const Member& trial, const Member& donor, const Map& donor_config, Rng& rng) override;
  [[nodiscard]] std::vector<std::string> explored_keys() const override;
  void observe(TrialId trial, const TimedScore& scored, const Map& config) override;
  void forget(TrialId trial) override { histories_.erase(trial); }
  [[nodiscard]] Value save_model() const override;
  void load_model(const Value& state) override;
  [[nodiscard]] Map other_options() const override;

  // Scaled to [0, 1]. Empty unless all are finite numbers.
  [[nodiscard]] std::vector<double> hyperparameters_of(const Map& config) const;

  Map bounds_;
  std::vector<Range> ranges_;  // in the order of a walk through bounds_
  ExploreFunction custom_explore_fn_;
  GainModel model_;
  std::unordered_map<TrialId, MemberHistory> histories_;
};

}  // namespace tunewright
