#include "search/algorithms/history.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "base/random.h"
#include "search/numerics/pareto.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

using State = Observation::State;

// The fingerprint of an abandoned trial, whose point is free to be tried again.
constexpr std::uint64_t kNoPoint = std::numeric_limits<std::uint64_t>::max();
// A ranked sample's pool is halved when it reaches this multiple of the sample's size.
constexpr std::size_t kLargestPoolRatio = 5;

void check_count(TrialId trial, std::string_view what, std::size_t given, std::size_t expected) {
  if (given != expected) {
    throw InvalidArgument(
        fmt::format("trial {} has {} {}, but the problem has {}", trial, given, what, expected));
  }
}

void check_fit(const Observation& seen, const Problem& problem) {
  check_count(seen.trial, "parameters", seen.point.size(), problem.parameters.size());
  if (!seen.losses.empty()) {
    check_count(seen.trial, "objectives", seen.losses.size(), problem.objectives);
  }
  if (!seen.violations.empty()) {
    check_count(seen.trial, "constraints", seen.violations.size(), problem.result_constraints);
  }
}

Row::Use use_of(const Observation& seen, const Problem& problem) {
  if (seen.state == State::kFailed) {
    return Row::Use::kFailed;
  }
  // Without early stopping the other trials have final losses, which a partial loss cannot be
  // compared with.
  if (seen.state == State::kRunning && (seen.losses.empty() || !problem.early_stopping)) {
    return Row::Use::kPending;
  }
  if (seen.state == State::kAbandoned || seen.losses.empty()) {
    return Row::Use::kIgnored;
  }
  const bool diverged = std::ranges::any_of(seen.losses, [](double x) { return std::isnan(x); });
  return diverged ? Row::Use::kFailed : Row::Use::kScored;
}

Row row_from(const Observation& seen, const Problem& problem, const Domain& domain) {
  Row row{
      .trial = seen.trial,
      .use = use_of(seen, problem),
      .encoded = domain.encode(seen.point),
      .losses = seen.losses,
      .violations = seen.violations,
      .step = seen.step,
      .is_partial = seen.state == State::kRunning || seen.state == State::kStopped,
      .milestones = seen.milestones,
      .cost = seen.cost,
      .memo = seen.memo,
      .fingerprint = seen.state == State::kAbandoned ? kNoPoint : domain.fingerprint(seen.point)};
  row.violations.resize(problem.result_constraints, kInfinity);
  for (double& violation : row.violations) {
    violation = std::isnan(violation) ? kInfinity : violation;
    row.violation += std::max(violation, 0.0);
  }
  return row;
}

std::tuple<bool, double, double> standing(const Row& row) {
  if (row.use != Row::Use::kScored) {
    return {true, 0, 0};
  }
  return {false, row.violation, row.losses.size() == 1 ? row.losses[0] : 0};
}

// Appends the running rows that have an outcome so far.
std::vector<std::size_t> with_running(std::vector<std::size_t> rows, const History& history) {
  std::ranges::copy_if(history.running(), std::back_inserter(rows),
                       [&](std::size_t row) { return history[row].has_outcome(); });
  return rows;
}

std::vector<std::size_t> sample_by_rank(std::vector<std::size_t> rows, const History& history,
                                        std::size_t limit) {
  history.rank(rows);
  if (rows.size() > limit) {
    const std::size_t best = limit / 2;
    for (std::size_t index = best; index < limit; ++index) {
      rows[index] = rows[best + ((index - best) * (rows.size() - best) / (limit - best))];
    }
    rows.resize(limit);
  }
  return rows;
}

}  // namespace

bool Row::ties_with(const Row& other) const { return standing(*this) == standing(other); }

std::size_t History::record(const Observation& observation, const Problem& problem,
                            const Domain& domain) {
  check_fit(observation, problem);
  const auto [entry, is_new] = row_of_.try_emplace(observation.trial, rows_.size());
  const std::size_t index = entry->second;
  if (is_new) {
    rows_.emplace_back();
  } else {
    fingerprints_.erase(fingerprints_.find(rows_[index].fingerprint));
    if (running_.erase(index) == 0 && std::erase(finished_, index) > 0) {
      ++revision_;
    }
  }
  const bool had_outcome = rows_[index].has_outcome();
  rows_[index] = row_from(observation, problem, domain);
  outcome_version_ += had_outcome || rows_[index].has_outcome() ? 1 : 0;
  fingerprints_.insert(rows_[index].fingerprint);
  if (observation.state == State::kRunning) {
    running_.insert(index);
  } else if (rows_[index].has_outcome()) {
    finished_.push_back(index);
  }
  return index;
}

std::vector<std::size_t> History::with_outcomes() const { return with_running(finished_, *this); }

std::size_t History::outcome_count() const {
  return finished_.size() +
         std::ranges::count_if(running_, [&](std::size_t row) { return rows_[row].has_outcome(); });
}

void History::rank(std::vector<std::size_t>& rows) const {
  std::ranges::stable_sort(rows, {}, [&](std::size_t row) { return standing(rows_[row]); });
  if (rows.empty() || rows_[rows[0]].losses.size() < 2) {
    return;
  }
  std::vector<Losses> feasible;
  for (const std::size_t row : rows) {
    if (rows_[row].is_feasible()) {
      feasible.emplace_back(rows_[row].losses);
    }
  }
  const std::vector<std::size_t> unsorted = rows;
  std::ranges::transform(crowded_order(feasible), rows.begin(),
                         [&](std::size_t index) { return unsorted[index]; });
}

std::vector<std::size_t> History::ranked_sample(std::size_t limit) const {
  return sample_by_rank(with_outcomes(), *this, limit);
}

std::vector<std::size_t> RankedSample::rows(const History& history) {
  if (revision_ != history.revision()) {
    *this = RankedSample(limit_);
    revision_ = history.revision();
  }
  // The pool is thinned at fixed sizes, so that the result does not depend on when this is called.
  for (; seen_ < history.finished().size(); ++seen_) {
    pool_.push_back(history.finished()[seen_]);
    if (pool_.size() > kLargestPoolRatio * limit_) {
      thin_pool(history);
    }
  }
  return sample_by_rank(with_running(pool_, history), history, limit_);
}

// Beside the best rows, those with the least hashes stay. Rows of every age are then equally
// likely.
void RankedSample::thin_pool(const History& history) {
  history.rank(pool_);
  std::ranges::sort(std::span(pool_).subspan(limit_ / 2), {},
                    [](std::size_t row) { return std::pair(Rng(row)(), row); });
  pool_.resize(pool_.size() / 2);
}

std::vector<std::size_t> Elite::best(const History& history) {
  const auto keep_best = [&](std::vector<std::size_t>& rows) {
    history.rank(rows);
    rows.resize(std::min(rows.size(), capacity_));
  };
  if (revision_ != history.revision()) {
    revision_ = history.revision();
    members_.clear();
    seen_ = 0;
  }
  // Rows are added one at a time, so that the result does not depend on how often this is called.
  for (; seen_ < history.finished().size(); ++seen_) {
    members_.push_back(history.finished()[seen_]);
    keep_best(members_);
  }
  std::vector<std::size_t> rows = with_running(members_, history);
  if (rows.size() > members_.size()) {
    keep_best(rows);
  }
  return rows;
}

}  // namespace tunewright
