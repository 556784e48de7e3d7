// The multivariate tree-structured Parzen estimator (Bergstra et al. 2011). It draws candidates
// from a density of the best trials, and takes the one with the highest ratio of that density to
// the density of the other trials.
#include <algorithm>
#include <cmath>

#include "search/algorithms/algorithms.h"
#include "search/algorithms/history_searcher.h"
#include "search/algorithms/kernel_set.h"

namespace tunewright {
namespace {

constexpr double kGoodShare = 0.15;
constexpr std::size_t kMostGood = 25;
// A good trial's weight falls with its rank to this power.
constexpr double kRankPower = 1;
// A bandwidth is this multiple of the good trials' deviation.
constexpr double kSpreadFactor = 0.6;
// The bandwidth's floor is kFloor * (parameters / trials)^kFloorPower, so that the search does not
// narrow before there are enough trials.
constexpr double kFloor = 0.3;
constexpr double kFloorPower = 0.75;
constexpr double kWidest = 0.25;
constexpr double kLeastCells = 0.4;

struct TpeOptions {
  std::int64_t startup_trials = 10;
  std::int64_t candidates = 24;
};

class Tpe final : public HistorySearcher {
 public:
  explicit Tpe(TpeOptions options) : options_(options) {}

  [[nodiscard]] Map describe() const override {
    return {{"name", "tpe"},
            {"startup_trials", options_.startup_trials},
            {"candidates", options_.candidates}};
  }

 private:
  [[nodiscard]] bool learns_from_ranks() const override { return true; }
  void on_prepared() override { recent_ = Parzen(domain().size()); }

  // Running trials count as bad, so that parallel trials differ.
  void on_recorded(std::size_t row) override {
    if (row >= history().first_recent()) {
      recent_.set(row % kMostKernels, history()[row].encoded,
                  history()[row].use == Row::Use::kIgnored ? 0 : 1);
    }
  }

  std::optional<Suggestion> propose(TrialId trial, Rng& rng) override {
    if (history().outcome_count() < static_cast<std::size_t>(options_.startup_trials)) {
      return start_up(trial, rng);
    }
    const auto outcomes = static_cast<double>(history().outcome_count());
    const std::vector<std::size_t> rows = good_rows(outcomes);
    const KernelSet good = weigh(rows);
    const std::vector<Bandwidth> widths = bandwidths(good, outcomes);
    const std::vector<double> candidates = good.draw(options_.candidates, widths, rng);
    std::vector<double> scores = good.density().log_densities(widths, candidates);
    std::ranges::transform(scores, others_log_densities(rows, widths, candidates), scores.begin(),
                           std::minus{});
    add_preferences(candidates, scores);
    return admit_best(candidates, std::move(scores));
  }

  void add_preferences(std::span<const double> candidates, std::vector<double>& scores) {
    const Preferences preferred = preferences();
    const GpInputs layout(domain(), problem().early_stopping);
    for (std::size_t index = 0; index < scores.size() && !preferred.empty(); ++index) {
      const auto encoded = candidates.subspan(index * domain().size(), domain().size());
      scores[index] += preferred.at(layout.at({encoded.begin(), encoded.end()}));
    }
  }

  std::vector<std::size_t> good_rows(double outcomes) {
    std::vector<std::size_t> rows = elite_.best(history());
    std::erase_if(rows, [&](std::size_t row) { return history()[row].use == Row::Use::kFailed; });
    rows.resize(std::min(rows.size(), static_cast<std::size_t>(std::ceil(kGoodShare * outcomes))));
    return rows;
  }

  // The weights average 1. With several objectives they are equal, as a front has no best member.
  [[nodiscard]] KernelSet weigh(const std::vector<std::size_t>& rows) const {
    std::vector<double> weights(rows.size(), 1);
    double total = 0;
    for (std::size_t rank = 0; rank < rows.size(); ++rank) {
      if (problem().objectives == 1) {
        weights[rank] = std::pow(static_cast<double>(rank + 1), -kRankPower);
      }
      total += weights[rank];
    }
    KernelSet good(domain());
    for (std::size_t rank = 0; rank < rows.size(); ++rank) {
      good.add(history()[rows[rank]].encoded,
               weights[rank] * static_cast<double>(rows.size()) / total);
    }
    return good;
  }

  [[nodiscard]] std::vector<Bandwidth> bandwidths(const KernelSet& good, double outcomes) const {
    const auto size = static_cast<double>(domain().size());
    const double floor = std::min(kFloor * std::pow(size / outcomes, kFloorPower), kWidest);
    std::vector<Bandwidth> widths;
    for (std::size_t axis = 0; axis < domain().size(); ++axis) {
      const KernelSet::Moments spread = good.moments(axis);
      const auto choices = static_cast<double>(domain()[axis].choices);
      const double width = choices > 0
                               ? choices / (choices + spread.count + 1)
                               : std::max({kSpreadFactor * spread.deviation, floor,
                                           kLeastCells * domain().cell_width(axis, spread.mean)});
      widths.push_back({width, domain()[axis].choices, domain()[axis].optional});
    }
    return widths;
  }

  std::vector<double> others_log_densities(const std::vector<std::size_t>& good_rows,
                                           std::span<const Bandwidth> widths,
                                           std::span<const double> candidates) {
    const auto weigh_good = [&](double weight) {
      for (const std::size_t row : good_rows) {
        if (row >= history().first_recent()) {
          recent_.set_weight(row % kMostKernels, weight);
        }
      }
    };
    weigh_good(0);
    std::vector<double> densities = recent_.log_densities(widths, candidates);
    weigh_good(1);
    return densities;
  }

  TpeOptions options_;
  Elite elite_{kMostGood};
  Parzen recent_;  // a ring with one kernel per recent row of the history
};

}  // namespace

std::unique_ptr<Searcher> make_tpe(OptionReader& options) {
  TpeOptions chosen;
  options.read("startup_trials", chosen.startup_trials);
  options.read("candidates", chosen.candidates);
  check_option("tpe", "startup_trials", chosen.startup_trials, 1);
  check_option("tpe", "candidates", chosen.candidates, 1, 1e5);
  return std::make_unique<Tpe>(chosen);
}

}  // namespace tunewright
