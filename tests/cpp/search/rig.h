#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tunewright/searcher.h"

namespace tunewright::rig {

using State = Observation::State;
// Sets the losses, and perhaps the violations and the state, of a trial that counts as completed.
using Evaluate = std::function<void(Observation&)>;

Parameter number(double low = 0, double high = 1, double step = 0);
Parameter integer(double low, double high, double step = 1);
Parameter choice(std::size_t choices);
Parameter logarithmic(Parameter parameter);
Parameter only_if(std::size_t parent, double value, Parameter parameter);
Problem unit_cube(std::size_t dimensions, std::uint64_t seed = 0);

Evaluate loss(std::function<double(const Point&)> function);
// The squared distance of the active coordinates from 0.3.
double bowl(const Point& point);

// Drives a built-in searcher as a source does, and keeps what a resume would repeat.
class Rig {
 public:
  Rig(std::string name, Problem problem, Map options = {});

  // A new running trial, or nothing once the space is used up.
  std::optional<Observation> start();
  void report(const Observation& running);
  void finish(Observation trial, const Evaluate& evaluate);
  // Runs this many more trials, or until the space is exhausted, with `workers` at a time.
  void run(std::size_t trials, const Evaluate& evaluate, std::size_t workers = 1);
  void warm_start(const Point& point, const Evaluate& evaluate);
  // Replaces the searcher by a new one that has been told the history.
  void resume();

  [[nodiscard]] const Searcher& searcher() const { return *searcher_; }
  // Each trial's latest observation, by number.
  [[nodiscard]] const std::vector<Observation>& trials() const { return trials_; }
  // With -1 for inactive coordinates, so that they compare.
  [[nodiscard]] std::vector<Point> points() const;
  [[nodiscard]] std::size_t distinct_points() const;
  // The least first loss of the completed trials that meet the constraints.
  [[nodiscard]] double best() const;
  // How many of the most recent trials pass the test.
  [[nodiscard]] std::size_t count_last(std::size_t trials,
                                       const std::function<bool(const Observation&)>& test) const;

 private:
  std::string name_;
  Problem problem_;
  Map options_;
  std::unique_ptr<Searcher> searcher_;
  std::vector<Observation> log_;
  std::vector<Observation> trials_;
  TrialId last_outsider_ = 0;
};

}  // namespace tunewright::rig
