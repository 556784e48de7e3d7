#include "search/algorithms/history_searcher.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "search/algorithms/cost_model.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr std::size_t kStartCandidates = 3;
// Under a budget, the share of each range that start-up points reach, and its growth with each.
constexpr double kFirstReach = 0.4;
constexpr double kReachGrowth = 0.1;
// The power of the defaults' density is this, over the number of trials.
constexpr double kPriorStrength = 4;
constexpr int kDrawsBeforeListing = 500;
constexpr int kDrawsAfterListing = 20'000;
constexpr std::size_t kListedPoints = 200'000;  // beyond those already taken

}  // namespace

void HistorySearcher::prepare(const Problem& problem) {
  if (problem.objectives == 0) {
    throw InvalidArgument("a searcher needs at least one objective");
  }
  problem_ = problem;
  domain_ = Domain(problem.parameters);
  sobol_ = SobolSequence(domain_.size(), problem.seed);
  prior_ = DefaultsPrior(domain_);
  if (learns_from_ranks() && problem.objectives == 1 && problem.result_constraints == 0) {
    transfer_.emplace(problem_, domain_);
  }
  on_prepared();
}

void HistorySearcher::observe(const Observation& observation) {
  if (transfer_ && observation.experiment > 0) {
    transfer_->add(observation);
    return;
  }
  on_recorded(history_.record(observation, problem_, domain_));
  if (transfer_ && !transfer_->empty() && observation.state != Observation::State::kRunning) {
    for (const Observation& earlier : transfer_->take_reproduced_by(observation)) {
      on_recorded(history_.record(earlier, problem_, domain_));
    }
  }
}

std::optional<Suggestion> HistorySearcher::suggest(TrialId trial) {
  Rng rng(problem_.seed, static_cast<std::uint64_t>(trial));
  std::optional<Suggestion> suggestion = domain_.size() > 0 ? propose(trial, rng) : std::nullopt;
  return suggestion ? std::move(suggestion) : any_point(rng);
}

bool HistorySearcher::is_repeat(const Point& point) const {
  return !problem_.allow_repeats && history_.contains(domain_.fingerprint(point));
}

std::optional<Suggestion> HistorySearcher::admit(std::span<const double> encoded) const {
  Point point = domain_.decode(encoded);
  if (is_repeat(point) || (problem_.allows && !problem_.allows(point))) {
    return std::nullopt;
  }
  return Suggestion{.point = std::move(point)};
}

std::optional<Suggestion> HistorySearcher::admit_best(std::span<const double> candidates,
                                                      std::vector<double> scores) const {
  for (std::size_t tried = 0; tried < scores.size(); ++tried) {
    const auto best = std::ranges::max_element(scores);
    const auto index = static_cast<std::size_t>(best - scores.begin());
    if (auto suggestion = admit(candidates.subspan(index * domain_.size(), domain_.size()))) {
      return suggestion;
    }
    *best = -std::numeric_limits<double>::infinity();
  }
  return std::nullopt;
}

std::optional<Suggestion> HistorySearcher::space_filling(TrialId trial) const {
  return admit(domain_.from_cube(sobol_.at(static_cast<std::uint64_t>(trial))));
}

bool HistorySearcher::is_starting(std::size_t wanted) const {
  const bool transfers = transfer_ && !transfer_->empty();
  return history_.outcome_count() < (transfers ? transfer_->winner_count() : wanted);
}

std::optional<Suggestion> HistorySearcher::start_up(TrialId trial, Rng& rng) {
  if (transfer_ && history_.size() < transfer_->winner_count()) {
    for (const EncodedPoint& winner : transfer_->winners(history_, rng)) {
      if (std::optional<Suggestion> suggestion = admit(winner)) {
        return suggestion;
      }
    }
  }
  Preferences preferred;
  prefer_cheap(preferred, problem_, domain_, history_);
  if (transfer_) {
    transfer_->add_to(preferred, history_);
  }
  const bool is_near_defaults = trusts_defaults() && rng.chance(prior_.trust(history_));
  // A corner of the space can cost the whole budget, so with one the search spreads from the
  // middle.
  const auto earlier = static_cast<double>(history_.size());
  const double reach = !problem_.spent_share ? 1
                       : earlier == 0 ? 0
                                      : std::min(1.0, kFirstReach + (kReachGrowth * earlier));
  if (preferred.empty() && !is_near_defaults && reach == 1) {
    return space_filling(trial);
  }
  const GpInputs layout(domain_, problem_.early_stopping);
  std::vector<double> candidates;
  std::vector<double> scores;
  while (scores.size() < kStartCandidates) {
    EncodedPoint encoded = domain_.draw(rng);
    for (std::size_t axis = 0; axis < encoded.size(); ++axis) {
      if (domain_[axis].choices == 0) {
        encoded[axis] = std::lerp(0.5, encoded[axis], reach);
      }
    }
    if (is_near_defaults) {
      prior_.draw(encoded, rng);
    }
    domain_.snap(encoded, rng);
    candidates.insert(candidates.end(), encoded.begin(), encoded.end());
    scores.push_back(preferred.at(layout.at(encoded)));
  }
  return admit_best(candidates, std::move(scores));
}

Preferences HistorySearcher::preferences() {
  Preferences preferred;
  if (const double trust = prior_.trust(history_); trust > 0) {
    preferred.add(
        kPriorStrength * trust / static_cast<double>(history_.outcome_count()),
        [this](auto input, auto gradient) { return prior_.log_density(input, gradient); });
  }
  prefer_cheap(preferred, problem_, domain_, history_);
  if (transfer_) {
    transfer_->add_to(preferred, history_);
  }
  return preferred;
}

std::optional<Suggestion> HistorySearcher::any_point(Rng& rng) const {
  std::optional<Suggestion> found;
  bool any_allowed = false;
  const auto keep_looking = [&](const Point& point) {
    const bool repeat = is_repeat(point);
    if ((!repeat || !any_allowed) && (!problem_.allows || problem_.allows(point))) {
      any_allowed = true;
      if (!repeat) {
        found = Suggestion{.point = point};
      }
    }
    return !found;
  };
  const auto draw = [&](int count) {
    while (count-- > 0 && keep_looking(domain_.decode(domain_.draw(rng)))) {
    }
  };

  draw(kDrawsBeforeListing);
  std::size_t visits_left = history_.size() + kListedPoints;
  const bool listed_all = !found && domain_.for_each_point([&](const Point& point) {
    return keep_looking(point) && --visits_left > 0;
  });
  if (!found && !listed_all) {
    draw(kDrawsAfterListing);
  }
  if (!any_allowed) {
    throw InvalidArgument(
        listed_all ? "no point of the search space meets the constraints on its parameters"
                   : fmt::format("none of {} random points meets the constraints on the parameters",
                                 kDrawsBeforeListing + kDrawsAfterListing));
  }
  return found;
}

void HistorySearcher::require_one_objective(std::string_view name) const {
  if (problem_.objectives > 1) {
    throw InvalidArgument(fmt::format(
        "the searcher '{}' takes one objective, not {}: use 'auto', 'gp', 'tpe' or 'nsga2'", name,
        problem_.objectives));
  }
}

void check_option(std::string_view searcher, std::string_view option, double value, double low,
                  double high) {
  if (!(value >= low && value <= high)) {
    throw InvalidArgument(fmt::format("{}: {} must be between {} and {}, not {}", searcher, option,
                                      low, high, value));
  }
}

}  // namespace tunewright
