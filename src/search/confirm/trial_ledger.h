#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/evidence.h"
#include "search/confirm/race.h"
#include "search/source.h"

namespace tunewright {

// What `confirm` remembers of the trials: the live ones, and of the others those that could matter
// to a race. So its size does not grow with the search.
class TrialLedger {
 public:
  enum class Ending : std::uint8_t { kComplete, kStoppedEarly, kOther };
  struct Record {
    Proposal proposal;
    bool is_live = true;
    bool is_stopped_early = false;
    Map latest;  // the latest value of each key that the objective, constraints and cost need
  };
  // Counts over all trials, forgotten ones included.
  struct Totals {
    std::int64_t trials = 0;
    std::int64_t reruns = 0;
    std::int64_t complete_searches = 0;  // trials other than reruns that trained to their end
  };

  void add(TrialId trial, const Proposal& proposal);
  // Null unless the trial is live.
  Record* find_live(TrialId trial);
  void end(TrialId trial, std::optional<double> loss, Ending ending, bool is_feasible);

  [[nodiscard]] const Record& at(TrialId trial) const { return records_.at(trial); }
  [[nodiscard]] const Totals& totals() const { return totals_; }
  [[nodiscard]] std::int64_t count_live(bool reruns) const;
  // In the order of their trials.
  [[nodiscard]] const std::vector<Measurement>& measurements() const { return measurements_; }
  [[nodiscard]] std::map<TrialId, Race::Attempts> attempts() const;
  // The round of the config's next rerun.
  [[nodiscard]] std::int64_t next_round(TrialId config) const;
  [[nodiscard]] bool has_defaults() const {
    return records_.contains(0) && measurements_.front().is_defaults;
  }
  // A scheduler has stopped the run of the defaults, and they have not been run again yet.
  [[nodiscard]] bool were_defaults_stopped() const;

  [[nodiscard]] Value save() const;
  static TrialLedger load(const Value& saved);

 private:
  // Where the trial's measurement is, or belongs.
  [[nodiscard]] std::size_t place_of(TrialId trial) const;
  void forget_laggards();
  void forget(const std::string& config_key);

  std::map<TrialId, Record> records_;
  std::vector<Measurement> measurements_;  // one for each record
  Totals totals_;
};

}  // namespace tunewright
