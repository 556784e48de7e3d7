#include "search/define_by_run.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "model/space/inference.h"
#include "search/numerics/sobol_sequence.h"
#include "search/registry.h"

namespace tunewright {

namespace {

using Draws = std::vector<DefineByRunSearch::Draw>;

// A range may depend on other parameters, or have been changed for good. So the searcher gets the
// hull of its latest few forms.
constexpr int kRecentRanges = 16;

bool shows_its_parameters(const Observation& observation) {
  return observation.state == Observation::State::kCompleted ||
         observation.state == Observation::State::kStopped;
}

Point point_in(const std::vector<Parameter>& parameters, const Draws& draws) {
  Point point(parameters.size(), NAN);
  for (const auto& [parameter, coordinate] : draws) {
    const auto found = std::ranges::find(parameters, parameter.name, &Parameter::name);
    if (found != parameters.end()) {
      point[static_cast<std::size_t>(found - parameters.begin())] = coordinate;
    }
  }
  return point;
}

auto domain_of(const Parameter& p) {
  return std::tie(p.name, p.kind, p.low, p.high, p.step, p.log);
}

bool is_same_problem(const Problem& one, const Problem& other) {
  const auto form = [](const Parameter& p) {
    return std::tuple(domain_of(p), p.condition.has_value(), p.condition ? p.condition->parent : 0,
                      p.condition ? p.condition->values : std::vector<double>());
  };
  return one.result_constraints == other.result_constraints &&
         one.early_stopping == other.early_stopping &&
         std::ranges::equal(one.parameters, other.parameters, {}, form, form);
}

// Whether a trial has asked for just what the problem expects, and so cannot change it.
bool conforms_to(const Problem& problem, const Observation& observation, const Draws& draws) {
  const Point point = point_in(problem.parameters, draws);
  const auto is_active = [&](const Parameter& parameter) { return parameter.is_active(point); };
  const auto is_expected = [&](const DefineByRunSearch::Draw& draw) {
    return std::ranges::any_of(problem.parameters, [&](const Parameter& parameter) {
      return domain_of(parameter) == domain_of(draw.parameter) && is_active(parameter);
    });
  };
  return (problem.early_stopping || observation.state != Observation::State::kStopped) &&
         observation.violations.size() <= problem.result_constraints &&
         std::ranges::count_if(problem.parameters, is_active) == std::ssize(draws) &&
         std::ranges::all_of(draws, is_expected);
}

}  // namespace

DefineByRunSearch::DefineByRunSearch(std::string searcher, Problem problem)
    : searcher_name_(std::move(searcher)), problem_(std::move(problem)) {
  make_searcher(searcher_name_);
}

void DefineByRunSearch::observe(Observation observation, std::vector<Draw> draws) {
  // A trial of our own that has yet to ask for all its parameters stands at its suggestion.
  const auto found = trials_.find(observation.trial);
  if (observation.state == Observation::State::kRunning &&
      draws.size() <= (found == trials_.end() ? 0 : found->second.draws.size())) {
    return;
  }
  Known& known = trials_[observation.trial];
  observation.memo = std::move(known.observation.memo);
  unshown_.push_back(observation.trial);
  known = {std::move(observation), std::move(draws)};
}

Problem DefineByRunSearch::present_problem() const {
  Problem problem = problem_;
  std::vector<Parameter>& parameters = problem.parameters = {};
  std::map<std::string, std::pair<std::size_t, std::vector<const Parameter*>>> forms;
  for (const auto& [number, trial] : trials_) {
    if (!shows_its_parameters(trial.observation)) {
      continue;
    }
    problem.early_stopping |= trial.observation.state == Observation::State::kStopped;
    problem.result_constraints =
        std::max(problem.result_constraints, trial.observation.violations.size());
    for (const Draw& draw : trial.draws) {
      forms.try_emplace(draw.parameter.name, forms.size(), 0)
          .first->second.second.push_back(&draw.parameter);
    }
  }
  parameters.resize(forms.size());
  for (const auto& [name, form] : forms) {
    const auto& [index, seen] = form;
    Parameter& hull = parameters[index] = *seen.back();
    for (std::size_t i = seen.size() - std::min<std::size_t>(seen.size(), kRecentRanges);
         i < seen.size(); ++i) {
      const Parameter& other = *seen[i];
      if (other.kind == hull.kind && other.log == hull.log && other.step == hull.step &&
          hull.kind != Parameter::Kind::kCategorical &&
          (hull.step == 0 || std::remainder(other.low - hull.low, hull.step) == 0)) {
        hull.low = std::min(hull.low, other.low);
        hull.high = std::max(hull.high, other.high);
      }
    }
  }
  std::vector<Point> points;
  for (const auto& [number, trial] : trials_) {
    if (shows_its_parameters(trial.observation)) {
      points.push_back(point_in(parameters, trial.draws));
    }
  }
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    parameters[index].condition = infer_condition(parameters, points, index);
  }
  return problem;
}

void DefineByRunSearch::show(const Known& trial) {
  Observation observation = trial.observation;
  Point& point = observation.point = point_in(problem_.parameters, trial.draws);
  for (std::size_t index = 0; index < point.size(); ++index) {
    const Parameter& parameter = problem_.parameters[index];
    if (!parameter.is_active(point)) {
      point[index] = NAN;
    } else if (std::isnan(point[index])) {
      point[index] = parameter.from_unit(0.5);  // the trial did without it, so any value fits
    } else if (point[index] < parameter.low || point[index] > parameter.high) {
      point[index] = std::clamp(point[index], parameter.low, parameter.high);
      observation.state = Observation::State::kAbandoned;
    }
  }
  if (observation.violations.size() != problem_.result_constraints) {
    observation.violations.clear();
  }
  searcher_->observe(observation);
}

std::map<std::string, double> DefineByRunSearch::suggest(TrialId trial) {
  const bool has_news = std::ranges::any_of(unshown_, [&](TrialId number) {
    const auto& [observation, draws] = trials_[number];
    return shows_its_parameters(observation) && !conforms_to(problem_, observation, draws);
  });
  if (Problem problem = has_news ? present_problem() : problem_;
      !is_same_problem(problem, problem_)) {
    problem_ = std::move(problem);
    searcher_.reset();
    unshown_.clear();
    for (auto& [number, known] : trials_) {
      known.observation.memo = {};  // a fit of the old space
      unshown_.push_back(number);
    }
  }
  if (problem_.parameters.empty()) {
    return {};
  }
  if (!searcher_) {
    std::unique_ptr<Searcher> searcher = make_searcher(searcher_name_);
    searcher->prepare(problem_);
    searcher_ = std::move(searcher);
  }
  for (const TrialId number : std::exchange(unshown_, {})) {
    show(trials_[number]);
  }
  Suggestion suggestion = searcher_->suggest(trial).value_or(Suggestion());
  // The caller cannot be told that a finite space is used up, so it gets random points from then
  // on.
  for (std::size_t index = suggestion.point.size(); index < problem_.parameters.size(); ++index) {
    const Parameter& parameter = problem_.parameters[index];
    suggestion.point.push_back(parameter.is_active(suggestion.point) ? draw(trial, parameter, index)
                                                                     : NAN);
  }
  Known& known = trials_[trial] = {{.trial = trial, .memo = std::move(suggestion.memo)}};
  std::map<std::string, double> coordinates;
  for (std::size_t index = 0; index < suggestion.point.size(); ++index) {
    if (const double coordinate = suggestion.point[index]; !std::isnan(coordinate)) {
      known.draws.push_back({problem_.parameters[index], coordinate});
      coordinates[problem_.parameters[index].name] = coordinate;
    }
  }
  show(known);
  return coordinates;
}

double DefineByRunSearch::draw(TrialId trial, const Parameter& parameter,
                               std::size_t earlier) const {
  return parameter.from_unit(
      SobolSequence(earlier + 1, problem_.seed).at(static_cast<std::uint64_t>(trial)).back());
}

}  // namespace tunewright
