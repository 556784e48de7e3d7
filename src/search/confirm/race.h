#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/evidence.h"

namespace tunewright {

// Decides which config is worth another run, and how many runs the contenders are worth in all.
// Configs are known by their first trials.
class Race {
 public:
  // For each config, the reruns that are under way, and those that have ended without a value.
  struct Attempts {
    double running = 0;
    double lost = 0;
  };

  // The evidence must outlive the race.
  Race(const Evidence& evidence, const std::vector<Belief>& priors,
       std::map<TrialId, Attempts> attempts);

  // Those of the contenders.
  [[nodiscard]] const std::vector<Belief>& priors() const { return priors_; }
  // A config for measuring the noise: the leader that has run least. Leaders may all sit at a
  // ceiling, where runs agree. So the last probe is of the defaults, or of a config below a tie.
  [[nodiscard]] std::optional<TrialId> probe(bool is_last) const;
  // 0 once the winner is clear and its interval and gain have the runs that they need.
  [[nodiscard]] double wanted_runs() const;
  // An upper bound on wanted_runs, after so many reruns in all.
  [[nodiscard]] static double most_wanted_runs(double reruns);
  [[nodiscard]] std::optional<TrialId> next(double runs_left) const;

 private:
  [[nodiscard]] Attempts attempts_of(TrialId config) const;
  [[nodiscard]] bool can_rerun(TrialId config) const;
  [[nodiscard]] double reruns_of(TrialId config) const;
  [[nodiscard]] double leaders_shortfall() const;
  [[nodiscard]] double defaults_shortfall() const;
  [[nodiscard]] double effective_contenders() const;
  [[nodiscard]] std::optional<TrialId> most_informative(double runs_left) const;

  const Evidence& evidence_;
  std::map<TrialId, Attempts> attempts_;
  std::vector<Belief> priors_;
  std::vector<Belief> beliefs_;  // of the contenders, best first, as if running reruns had ended
};

}  // namespace tunewright
