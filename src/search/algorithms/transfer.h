#pragma once

#include <map>
#include <memory>
#include <vector>

#include "search/algorithms/gp_inputs.h"
#include "search/algorithms/history.h"
#include "search/algorithms/preferences.h"

namespace tunewright {

// What earlier experiments say about a problem with one objective. They may have run on other data,
// so only their ranks count (Salinas et al. 2020), and each counts as far as it agrees with the
// run's own results (Feurer et al. 2018).
class Transfer {
 public:
  // Both must outlive it.
  Transfer(const Problem& problem, const Domain& domain)
      : problem_(&problem), domain_(&domain), layout_(domain, problem.early_stopping) {}

  // Takes a final observation whose `experiment` is set.
  void add(const Observation& earlier);
  [[nodiscard]] bool empty() const { return experiments_.empty(); }
  // Removes and returns the trials of the experiments that had this very loss at this point, and at
  // no other. They are of the same function, so they can count as the run's own.
  std::vector<Observation> take_reproduced_by(const Observation& own);

  // How many trials should be earlier winners.
  [[nodiscard]] std::size_t winner_count() const;
  // Their best points, in the order in which they best complement the points of the history.
  std::vector<EncodedPoint> winners(const History& history, Rng& rng);
  void add_to(Preferences& preferences, const History& history);

 private:
  struct Earlier {
    std::vector<Observation> observations;
    // The rest is derived on first use. The model predicts normal scores, and is null if there are
    // none.
    bool is_fitted = false;
    std::shared_ptr<const GaussianProcess> model;
    std::vector<EncodedPoint> leaders;
    std::vector<std::size_t> constant_axes;  // as a parameter that the space has gained since
  };
  struct Weighted {
    const Earlier* experiment;
    double weight;
  };

  void fit(Earlier& experiment) const;
  std::vector<Weighted> weigh(const History& history);

  const Problem* problem_;
  const Domain* domain_;
  GpInputs layout_;
  std::map<std::int64_t, Earlier> experiments_;
};

}  // namespace tunewright
