#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "base/random.h"
#include "search/algorithms/defaults_prior.h"
#include "search/algorithms/domain.h"
#include "search/algorithms/history.h"
#include "search/algorithms/transfer.h"
#include "search/numerics/sobol_sequence.h"
#include "tunewright/searcher.h"

namespace tunewright {

// The base of the built-in searchers. It keeps the history and the start-up design, avoids repeated
// points, enforces the constraints and detects that a finite space is exhausted.
class HistorySearcher : public Searcher {
 public:
  void prepare(const Problem& problem) final;
  void observe(const Observation& observation) final;
  std::optional<Suggestion> suggest(TrialId trial) final;

 protected:
  // Throws InvalidArgument if the algorithm cannot serve problem().
  virtual void on_prepared() {}
  // If not, the trials of a warm start's experiments count as the run's own.
  [[nodiscard]] virtual bool learns_from_ranks() const { return false; }
  virtual void on_recorded(std::size_t /*row*/) {}
  // An admissible point, or nothing to have one drawn at random.
  virtual std::optional<Suggestion> propose(TrialId trial, Rng& rng) = 0;

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const Domain& domain() const { return domain_; }
  [[nodiscard]] const History& history() const { return history_; }

  // The decoded point, if it meets the constraints and is not a repeat.
  [[nodiscard]] std::optional<Suggestion> admit(std::span<const double> encoded) const;
  // The admissible candidate with the highest score. `candidates` holds their coordinates in a row.
  [[nodiscard]] std::optional<Suggestion> admit_best(std::span<const double> candidates,
                                                     std::vector<double> scores) const;
  // The trial's point of a scrambled Sobol sequence, if it is admissible.
  [[nodiscard]] std::optional<Suggestion> space_filling(TrialId trial) const;
  // Whether a model that wants so many outcomes must wait. Earlier experiments shorten the wait.
  [[nodiscard]] bool is_starting(std::size_t wanted) const;
  // A point for that time: an earlier winner, a point near the defaults, or a space-filling one.
  // Of several such, the cheapest is taken if costs matter.
  std::optional<Suggestion> start_up(TrialId trial, Rng& rng);
  Preferences preferences();
  [[nodiscard]] bool trusts_defaults() const { return prior_.trust(history_) > 0; }
  void require_one_objective(std::string_view name) const;

 private:
  [[nodiscard]] bool is_repeat(const Point& point) const;
  [[nodiscard]] std::optional<Suggestion> any_point(Rng& rng) const;

  Problem problem_;
  Domain domain_;
  History history_;
  SobolSequence sobol_;
  DefaultsPrior prior_;
  std::optional<Transfer> transfer_;  // if the searcher and the problem suit it
};

// Throws InvalidArgument, naming the searcher and the option, unless low <= value <= high.
void check_option(std::string_view searcher, std::string_view option, double value, double low,
                  double high = 1e9);

}  // namespace tunewright
