#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/options.h"
#include "model/improvement.h"
#include "model/result_constraints.h"
#include "tunewright/scheduler.h"

namespace tunewright {

// Ends the search once so many trials in a row have ended without a real improvement. A trial
// counts with its latest value, and one that never reported the metric does not count.
class NoImprovementStopper final : public Stopper {
 public:
  struct Options {
    std::int64_t patience = 30;
    std::optional<double> min_delta;  // by default what noise could explain
    std::string metric;               // by default the run's one objective
    std::optional<Mode> mode;

    void read(OptionReader& reader);
  };

  explicit NoImprovementStopper(Options options);

  void prepare(const std::vector<Objective>& objectives) override;
  void serve(const std::vector<std::string>& result_constraints) override;
  bool should_stop(TrialId trial, const Map& result) override;
  [[nodiscard]] bool has_ended_search() const override;
  void forget(TrialId trial) override;
  [[nodiscard]] Map describe() const override;
  [[nodiscard]] Value save() const override;
  bool load(const Value& state) override;

 private:
  [[nodiscard]] Map settings() const;

  Options options_;
  ResultConstraints constraints_;
  std::vector<std::string> keys_;  // the metric, and those that the constraints read
  ImprovementTracker tracker_;
  std::map<TrialId, Map> latest_;  // of each live trial, by key
};

}  // namespace tunewright
