#include "rig.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>
#include <utility>

#include "search/registry.h"

namespace tunewright::rig {

Parameter number(double low, double high, double step) {
  return {.low = low, .high = high, .step = step};
}

Parameter integer(double low, double high, double step) {
  return {.kind = Parameter::Kind::kInteger, .low = low, .high = high, .step = step};
}

Parameter choice(std::size_t choices) {
  return {.kind = Parameter::Kind::kCategorical, .high = static_cast<double>(choices - 1)};
}

Parameter logarithmic(Parameter parameter) {
  parameter.log = true;
  return parameter;
}

Parameter only_if(std::size_t parent, double value, Parameter parameter) {
  parameter.condition = {parent, {value}};
  return parameter;
}

Problem unit_cube(std::size_t dimensions, std::uint64_t seed) {
  return {.parameters = std::vector(dimensions, number()), .seed = seed};
}

Evaluate loss(std::function<double(const Point&)> function) {
  return [function = std::move(function)](Observation& trial) {
    trial.losses = {function(trial.point)};
  };
}

double bowl(const Point& point) {
  double sum = 0;
  for (const double coordinate : point) {
    sum += std::isnan(coordinate) ? 0 : (coordinate - 0.3) * (coordinate - 0.3);
  }
  return sum;
}

Rig::Rig(std::string name, Problem problem, Map options)
    : name_(std::move(name)), problem_(std::move(problem)), options_(std::move(options)) {
  resume();
}

std::optional<Observation> Rig::start() {
  const TrialId trial = std::ssize(trials_);
  std::optional<Suggestion> suggestion = searcher_->suggest(trial);
  if (!suggestion) {
    return std::nullopt;
  }
  trials_.push_back({.trial = trial, .point = suggestion->point, .memo = suggestion->memo});
  log_.push_back(trials_.back());
  searcher_->observe(trials_.back());
  return trials_.back();
}

void Rig::report(const Observation& running) {
  trials_[running.trial] = running;
  searcher_->observe(running);
}

void Rig::finish(Observation trial, const Evaluate& evaluate) {
  trial.state = State::kCompleted;
  evaluate(trial);
  if (trial.trial >= 0) {
    trials_[trial.trial] = trial;
  }
  log_.push_back(trial);
  searcher_->observe(trial);
}

void Rig::run(std::size_t trials, const Evaluate& evaluate, std::size_t workers) {
  std::deque<Observation> running;
  for (; trials > 0; --trials) {
    std::optional<Observation> trial = start();
    if (!trial) {
      break;
    }
    running.push_back(std::move(*trial));
    if (running.size() == workers) {
      finish(running.front(), evaluate);
      running.pop_front();
    }
  }
  for (const Observation& trial : running) {
    finish(trial, evaluate);
  }
}

void Rig::warm_start(const Point& point, const Evaluate& evaluate) {
  finish({.trial = --last_outsider_, .point = point}, evaluate);
}

void Rig::resume() {
  searcher_ = make_searcher(name_, options_);
  searcher_->prepare(problem_);
  for (const Observation& observation : log_) {
    searcher_->observe(observation);
  }
  for (const Observation& trial : trials_) {
    if (trial.state == State::kRunning && !trial.losses.empty()) {
      searcher_->observe(trial);
    }
  }
}

std::vector<Point> Rig::points() const {
  std::vector<Point> points;
  for (const Observation& trial : trials_) {
    std::ranges::replace_if(points.emplace_back(trial.point), [](double x) { return x != x; }, -1);
  }
  return points;
}

std::size_t Rig::distinct_points() const {
  const std::vector<Point> all = points();
  return std::set(all.begin(), all.end()).size();
}

double Rig::best() const {
  double least = INFINITY;
  for (const Observation& trial : trials_) {
    if (trial.state == State::kCompleted &&
        std::ranges::all_of(trial.violations, [](double x) { return x <= 0; })) {
      least = std::fmin(least, trial.losses[0]);
    }
  }
  return least;
}

std::size_t Rig::count_last(std::size_t trials,
                            const std::function<bool(const Observation&)>& test) const {
  return std::count_if(trials_.end() - static_cast<std::ptrdiff_t>(trials), trials_.end(), test);
}

}  // namespace tunewright::rig
