#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <set>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "search/algorithms/domain.h"
#include "tunewright/searcher.h"

namespace tunewright {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A density has kernels for at most so many rows, the latest, so that its cost stops growing.
inline constexpr std::size_t kMostKernels = 10'000;

// One trial as models use it. A trial that was stopped early counts with its latest losses. Stopped
// trials then look bad and survivors good, without modelling learning curves (Salinas 2023).
struct Row {
  enum class Use : std::uint8_t {
    kScored,   // the losses are usable, and none is NaN
    kFailed,   // failed or reported NaN; ranks below all others
    kPending,  // running, without usable losses
    kIgnored,  // ended without information about its point
  };

  TrialId trial = 0;
  Use use = Use::kPending;
  EncodedPoint encoded;
  std::vector<double> losses;
  std::vector<double> violations;  // one per constraint; infinite where unknown
  double violation = 0;            // the sum of those above 0
  double step = 0;                 // the training step at which the losses were reported
  bool is_partial = false;         // the trial had not finished training
  std::vector<Observation::Milestone> milestones;
  double cost = 0;  // 0 if unknown
  Value memo;
  std::uint64_t fingerprint = 0;

  [[nodiscard]] bool has_outcome() const { return use == Use::kScored || use == Use::kFailed; }
  [[nodiscard]] bool is_feasible() const { return use == Use::kScored && violation == 0; }
  // With one objective, whether neither of two rows with outcomes is better.
  [[nodiscard]] bool ties_with(const Row& other) const;
};

// The latest observation of every trial. Observations between a trial's first and its latest leave
// no trace, so whatever is computed from the history is the same after a resume.
class History {
 public:
  // Returns the trial's row. Throws InvalidArgument if the observation does not fit the problem.
  std::size_t record(const Observation& observation, const Problem& problem, const Domain& domain);

  // Rows are numbered in the order of their first observations.
  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  [[nodiscard]] const Row& operator[](std::size_t row) const { return rows_[row]; }
  [[nodiscard]] bool contains(std::uint64_t fingerprint) const {
    return fingerprints_.contains(fingerprint);
  }

  // Null if the trial has not been observed.
  [[nodiscard]] const Row* find(TrialId trial) const {
    const auto found = row_of_.find(trial);
    return found == row_of_.end() ? nullptr : &rows_[found->second];
  }

  // The rows that have ended with an outcome, in the order of their ending.
  [[nodiscard]] const std::vector<std::size_t>& finished() const { return finished_; }
  // Changes whenever finished() loses a row. Between changes, finished() only grows.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }
  // Changes whenever a row gains, changes or loses an outcome.
  [[nodiscard]] std::uint64_t outcome_version() const { return outcome_version_; }
  // The first of the latest kMostKernels rows.
  [[nodiscard]] std::size_t first_recent() const { return size() - std::min(size(), kMostKernels); }
  [[nodiscard]] const std::set<std::size_t>& running() const { return running_; }
  // The finished rows, then the running ones that have an outcome so far.
  [[nodiscard]] std::vector<std::size_t> with_outcomes() const;
  [[nodiscard]] std::size_t outcome_count() const;

  // Sorts rows that have outcomes, best first: the feasible by loss, or by Pareto rank and
  // crowding; then the infeasible by violation; then the failed. Equal rows keep their order.
  void rank(std::vector<std::size_t>& rows) const;
  // At most `limit` rows with outcomes, best first: the best half, and an even sample of the rest.
  [[nodiscard]] std::vector<std::size_t> ranked_sample(std::size_t limit) const;

 private:
  std::vector<Row> rows_;
  std::unordered_map<TrialId, std::size_t> row_of_;
  std::unordered_multiset<std::uint64_t> fingerprints_;
  std::vector<std::size_t> finished_;
  std::set<std::size_t> running_;
  std::uint64_t revision_ = 0;
  std::uint64_t outcome_version_ = 0;
};

// History::ranked_sample at a cost that does not grow with the history. Once there are five times
// more finished rows than the sample takes, it is drawn from the best, the latest and a random part
// of the others.
class RankedSample {
 public:
  explicit RankedSample(std::size_t limit) : limit_(limit) {}

  [[nodiscard]] std::vector<std::size_t> rows(const History& history);

 private:
  void thin_pool(const History& history);

  std::size_t limit_;
  std::vector<std::size_t> pool_;  // of the finished rows
  std::size_t seen_ = 0;
  std::uint64_t revision_ = 0;
};

// The best rows so far, kept up to date at a cost that does not grow with the history.
class Elite {
 public:
  explicit Elite(std::size_t capacity) : capacity_(capacity) {}

  // Best first. Includes running trials that have outcomes.
  [[nodiscard]] std::vector<std::size_t> best(const History& history);

 private:
  std::size_t capacity_;
  std::vector<std::size_t> members_;  // of the finished rows
  std::size_t seen_ = 0;
  std::uint64_t revision_ = 0;
};

}  // namespace tunewright
