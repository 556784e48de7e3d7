#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tunewright/searcher.h"

namespace tunewright {

// Runs a searcher for an objective that names its parameters as it goes, and whose trials are kept
// by someone else. The space is what the trials so far have used. Whenever that changes, a new
// searcher learns from them all.
class DefineByRunSearch {
 public:
  struct Draw {
    Parameter parameter;
    double coordinate = 0;
  };

  // Of `problem`, the objectives, the budget and the seed count. Throws as make_searcher does.
  DefineByRunSearch(std::string searcher, Problem problem);

  // The draws are in the order in which the trial made them, and stand for the observation's point.
  // Only a running trial may be observed again.
  void observe(Observation observation, std::vector<Draw> draws);
  // By name, the coordinates of the parameters that the trial is expected to ask for.
  std::map<std::string, double> suggest(TrialId trial);
  // For a parameter that the suggestion lacks, and that the trial asks for after so many others.
  // The draws are those of the searchers' start-up design.
  [[nodiscard]] double draw(TrialId trial, const Parameter& parameter, std::size_t earlier) const;

 private:
  struct Known {
    Observation observation;
    std::vector<Draw> draws;
  };

  [[nodiscard]] Problem present_problem() const;
  void show(const Known& trial);

  std::string searcher_name_;
  Problem problem_;
  std::unique_ptr<Searcher> searcher_;  // null until a trial has ended
  std::map<TrialId, Known> trials_;
  std::vector<TrialId> unshown_;
};

}  // namespace tunewright
