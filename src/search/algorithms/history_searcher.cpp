#include "search/algorithms/history_searcher.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "tunewright/error.h"

namespace tunewright {
namespace {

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
  on_prepared();
}

void HistorySearcher::observe(const Observation& observation) {
  on_recorded(history_.record(observation, problem_, domain_));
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
