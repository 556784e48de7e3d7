#include "search/algorithms/algorithms.h"
#include "search/algorithms/history_searcher.h"

namespace tunewright {
namespace {

class Sobol final : public HistorySearcher {
 public:
  [[nodiscard]] Map describe() const override { return {{"name", "sobol"}}; }

 private:
  std::optional<Suggestion> propose(TrialId trial, Rng& /*rng*/) override {
    return space_filling(trial);
  }
};

}  // namespace

std::unique_ptr<Searcher> make_sobol(OptionReader& /*options*/) {
  return std::make_unique<Sobol>();
}

}  // namespace tunewright
