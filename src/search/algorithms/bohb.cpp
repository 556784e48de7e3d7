// BOHB's model (Falkner, Klein and Hutter 2018): a TPE on the largest budget that has enough
// results.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>

#include "search/algorithms/algorithms.h"
#include "search/algorithms/history_searcher.h"
#include "search/algorithms/kernel_set.h"

namespace tunewright {
namespace {

// The paper's bandwidths shrink with the good set, which then collapses before it reaches the
// optimum. As in our TPE, they have a floor of kBohbFloor * (parameters / results)^0.75.
constexpr double kBohbFloor = 0.3;
// A trial's weight, against 1 for the uniform prior. The prior can be weak because BOHB explores
// through random_fraction.
constexpr double kTrialWeight = 100;

// The names are those of TuneBOHB's `bohb_config`.
struct BohbOptions {
  std::optional<std::int64_t> min_points_in_model;  // at least one more than the parameters
  double top_n_percent = 15;
  std::int64_t num_samples = 64;
  double random_fraction = 1.0 / 3;
  double bandwidth_factor = 3;
  double min_bandwidth = 1e-3;
};

struct Result {
  double violation;
  double loss;
  std::size_t row;

  bool operator<(const Result& other) const {
    return std::tie(violation, loss, row) < std::tie(other.violation, other.loss, other.row);
  }
};

class Bohb final : public HistorySearcher {
 public:
  explicit Bohb(BohbOptions options) : options_(options) {}

  [[nodiscard]] Map describe() const override {
    const auto& least = options_.min_points_in_model;
    return {{"name", "bohb"},
            {"min_points_in_model", least ? Value(*least) : Value()},
            {"top_n_percent", options_.top_n_percent},
            {"num_samples", options_.num_samples},
            {"random_fraction", options_.random_fraction},
            {"bandwidth_factor", options_.bandwidth_factor},
            {"min_bandwidth", options_.min_bandwidth}};
  }

 private:
  // The reference BOHB draws from a truncated normal and never returns a bound. Scripts rely on
  // that, for example by dividing by a uniform(0, 20).
  void keep_off_bounds(std::vector<double>& encoded_points) const {
    constexpr double kMargin = 1e-9;
    for (std::size_t index = 0; index < encoded_points.size(); ++index) {
      const Domain::Axis& axis = domain()[index % domain().size()];
      if (axis.choices == 0 && !axis.stepped) {
        encoded_points[index] = std::clamp(encoded_points[index], kMargin, 1 - kMargin);
      }
    }
  }

  void on_prepared() override {
    require_one_objective("bohb");
    min_set_size_ =
        std::max<std::size_t>(domain().size() + 1, options_.min_points_in_model.value_or(0));
  }

  std::optional<Suggestion> propose(TrialId trial, Rng& rng) override {
    if (rng.chance(options_.random_fraction)) {
      return space_filling(trial);
    }
    std::vector<Result> results = results_to_model();
    if (results.empty()) {
      return space_filling(trial);
    }
    std::sort(results.begin(), results.end());
    const auto [good, bad] = split(results);

    const double sparsity =
        static_cast<double>(domain().size()) / static_cast<double>(results.size());
    const double floor = std::max(options_.min_bandwidth, kBohbFloor * std::pow(sparsity, 0.75));
    std::vector<double> candidates =
        good.draw(options_.num_samples, bandwidths(good, floor, options_.bandwidth_factor), rng);
    keep_off_bounds(candidates);
    // Both densities use the good set's bandwidths. With its own, wider ones the bad density would
    // be flat near the good trials and have no effect.
    const std::vector<Bandwidth> widths = bandwidths(good, floor);
    std::vector<double> scores = good.density().log_densities(widths, candidates);
    std::ranges::transform(scores, bad.density().log_densities(widths, candidates), scores.begin(),
                           std::minus{});
    return admit_best(candidates, std::move(scores));
  }

  // The results at the largest budget that has enough of them. If the scheduler sets no budgets,
  // the trials' latest losses count as one budget.
  [[nodiscard]] std::vector<Result> results_to_model() const {
    std::map<double, std::vector<Result>, std::greater<>> by_budget;
    for (std::size_t index = history().first_recent(); index < history().size(); ++index) {
      const Row& row = history()[index];
      for (const auto& [budget, loss] : row.milestones) {
        if (row.use != Row::Use::kFailed && !std::isnan(loss) && !std::isnan(budget)) {
          by_budget[budget].push_back({row.violation, loss, index});
        }
      }
      if (row.use == Row::Use::kScored) {
        by_budget[-kInfinity].push_back({row.violation, row.losses[0], index});
      }
    }
    for (auto& [budget, results] : by_budget) {
      if (results.size() >= min_set_size_ + 2) {
        return std::move(results);
      }
    }
    return {};
  }

  // The two sets overlap while there are few results. Failed and pending trials count as bad.
  [[nodiscard]] std::pair<KernelSet, KernelSet> split(const std::vector<Result>& sorted) const {
    const auto top =
        static_cast<std::size_t>(options_.top_n_percent * static_cast<double>(sorted.size()) / 100);
    const std::size_t good_end = std::max(min_set_size_, top);
    const std::size_t bad_start = std::min(good_end, sorted.size() - min_set_size_);
    KernelSet good(domain());
    KernelSet bad(domain());
    for (std::size_t rank = 0; rank < sorted.size(); ++rank) {
      if (rank < good_end) {
        good.add(history()[sorted[rank].row].encoded, kTrialWeight);
      }
      if (rank >= bad_start) {
        bad.add(history()[sorted[rank].row].encoded, kTrialWeight);
      }
    }
    for (std::size_t index = history().first_recent(); index < history().size(); ++index) {
      const Row& row = history()[index];
      if (row.use == Row::Use::kFailed ||
          (row.use == Row::Use::kPending && row.milestones.empty())) {
        bad.add(row.encoded, kTrialWeight);
      }
    }
    return {std::move(good), std::move(bad)};
  }

  // Bandwidths by the normal reference rule. Those of numeric axes are multiplied by `factor`.
  [[nodiscard]] std::vector<Bandwidth> bandwidths(const KernelSet& set, double floor,
                                                  double factor = 1) const {
    const double exponent = -1 / static_cast<double>(domain().size() + 4);
    std::vector<Bandwidth> widths;
    for (std::size_t axis = 0; axis < domain().size(); ++axis) {
      const KernelSet::Moments spread = set.moments(axis);
      const auto choices = static_cast<double>(domain()[axis].choices);
      const double reference = 1.06 * spread.deviation * std::pow(spread.count + 1, exponent);
      const double least = std::max(floor, domain().cell_width(axis, spread.mean) / 6);
      const double width = choices > 0 ? choices / (choices + spread.count + 1)
                                       : factor * std::max(reference, least);
      widths.push_back({width, domain()[axis].choices, domain()[axis].optional});
    }
    return widths;
  }

  BohbOptions options_;
  std::size_t min_set_size_ = 0;  // the minimum size of the good set and of the bad set
};

}  // namespace

std::unique_ptr<Searcher> make_bohb(OptionReader& options) {
  BohbOptions chosen;
  options.read("min_points_in_model", chosen.min_points_in_model);
  options.read("top_n_percent", chosen.top_n_percent);
  options.read("num_samples", chosen.num_samples);
  options.read("random_fraction", chosen.random_fraction);
  options.read("bandwidth_factor", chosen.bandwidth_factor);
  options.read("min_bandwidth", chosen.min_bandwidth);
  check_option("bohb", "min_points_in_model", chosen.min_points_in_model.value_or(1), 1);
  check_option("bohb", "top_n_percent", chosen.top_n_percent, 1, 99);
  check_option("bohb", "num_samples", chosen.num_samples, 1, 1e5);
  check_option("bohb", "random_fraction", chosen.random_fraction, 0, 1);
  check_option("bohb", "bandwidth_factor", chosen.bandwidth_factor, 0.01, 100);
  check_option("bohb", "min_bandwidth", chosen.min_bandwidth, 1e-6, 1);
  return std::make_unique<Bohb>(chosen);
}

}  // namespace tunewright
