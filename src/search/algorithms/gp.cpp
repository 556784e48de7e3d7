// Bayesian optimisation with Gaussian processes. With one objective, global steps alternate with
// local steps that model only the best trial's neighbourhood, as in TREGO (Diouane et al. 2023). A
// single stationary model cannot both cover the space and locate a minimum precisely.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "search/algorithms/algorithms.h"
#include "search/algorithms/candidates.h"
#include "search/algorithms/gp_maximise.h"
#include "search/algorithms/history_searcher.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr std::size_t kMostObjectives = 4;
// The most trials in a model. A suggestion's cost is cubic in this number.
constexpr std::size_t kMostRows = 400;
// Kernel parameters are fitted again when the outcomes have grown by this factor, or by kMostRows.
constexpr double kRefitGrowth = 1.08;
// The size of a local model. Local steps begin once the history is larger.
constexpr std::size_t kNeighboursPerAxis = 5;
constexpr std::size_t kLeastNeighbours = 10;
// Half the trust region's width, in root mean square distances of the neighbours from the best.
constexpr double kLocalReach = 1;
constexpr double kLeastReach = 1e-7;
// A global step must beat the best by a margin. Otherwise small, certain gains would keep it near
// the known minimum. The margin is log-uniform between these, in standard deviations of the losses.
constexpr double kLeastMargin = 0.01;
constexpr double kGreatestMargin = 1;
// The upper bound is reached at so many trials. Before that, a near gain is worth more than a far
// look.
constexpr double kTrialsToFullMargin = 30;
constexpr double kNegligibleNoise = 1e-4;
constexpr std::size_t kGuidedStartupTrials = 3;
constexpr std::size_t kUsualStartupTrials = 6;
constexpr std::size_t kMostStartupTrials = 10;

double draw_margin(std::size_t outcomes, Rng& rng) {
  const double age = static_cast<double>(outcomes) / kTrialsToFullMargin;
  const double greatest = std::clamp(age * age, kLeastMargin, kGreatestMargin);
  return kLeastMargin * std::pow(greatest / kLeastMargin, rng.uniform());
}

// Training data with its models, which are built when they are first needed.
struct Surrogate {
  GpData data;
  GpFit fit;
  std::vector<GaussianProcess> models;
};

class Gp final : public HistorySearcher {
 public:
  explicit Gp(std::optional<std::int64_t> startup_trials) : startup_trials_(startup_trials) {}

  [[nodiscard]] Map describe() const override {
    return {{"name", "gp"},
            {"startup_trials", startup_trials_ ? Value(*startup_trials_) : Value()}};
  }

 private:
  [[nodiscard]] bool learns_from_ranks() const override { return true; }

  [[nodiscard]] std::size_t startup_count() const {
    if (startup_trials_) {
      return static_cast<std::size_t>(*startup_trials_);
    }
    if (problem().objectives > 1 || problem().result_constraints > 0) {
      return kMostStartupTrials;
    }
    if (trusts_defaults()) {
      return kGuidedStartupTrials;
    }
    const std::size_t by_size =
        std::clamp((domain().size() / 2) + 2, kUsualStartupTrials, kMostStartupTrials);
    const auto budget = static_cast<std::size_t>(problem().budget.value_or(kMostRows));
    return std::min(by_size, std::max(budget / 5 * 2, kGuidedStartupTrials));
  }

  void on_prepared() override {
    if (problem().objectives > kMostObjectives) {
      throw InvalidArgument(
          fmt::format("the searcher 'gp' takes up to {} objectives, not {}: use 'tpe' or 'nsga2'",
                      kMostObjectives, problem().objectives));
    }
  }

  std::optional<Suggestion> propose(TrialId trial, Rng& rng) override {
    if (is_starting(startup_count())) {
      return start_up(trial, rng);
    }
    const std::size_t outcomes = history().outcome_count();
    const Preferences preferred = preferences();
    Surrogate& global = current_global();
    const GpFit& fit = global.fit;
    // Trial 0 gets here only after a warm start, and then exploits the model.
    const bool explores = problem().objectives == 1 && trial % 2 == 0 && trial > 0;
    // Close to the best, a noisy objective shows little but its noise.
    const bool is_noisy = problem().is_noisy && !fit.parameters.empty() &&
                          fit.parameters[0].back() > std::log(kNegligibleNoise);
    const bool refines = problem().objectives == 1 && !explores && !is_noisy;
    if (refines && !fit.parameters.empty() && global.data.rows.size() > neighbour_count()) {
      if (!local_) {
        local_.emplace(Surrogate{.data = around_best(global.data, fit)});
      }
      if (auto suggestion = best_point(*local_, true, 0, preferred, rng)) {
        return suggestion;
      }
    }
    const double margin = explores ? draw_margin(outcomes, rng) : 0;
    if (static_cast<double>(outcomes) < kRefitGrowth * static_cast<double>(fit.outcomes) &&
        outcomes < fit.outcomes + kMostRows) {
      return best_point(global, false, margin, preferred, rng);
    }
    // A new fit counts only once its trial has been observed, with the fit in its memo.
    Surrogate refitted{.data = global.data, .fit = fit};
    std::optional<Suggestion> suggestion = best_point(refitted, true, margin, preferred, rng);
    if (suggestion) {
      refitted.fit.outcomes = outcomes;
      suggestion->memo = refitted.fit.to_memo();
    }
    return suggestion;
  }

  // Suggestions share their models until an outcome or the fit changes, and only add the running
  // trials to a copy. That gives the same points as building the models for each.
  Surrogate& current_global() {
    if (!global_ || outcome_version_ != history().outcome_version()) {
      outcome_version_ = history().outcome_version();
      global_.emplace(Surrogate{
          .data = {problem(), domain(), history(), sample_.rows(history()), whole_box(domain())}});
      local_.reset();
    }
    if (GpFit fit = GpFit::latest(global_->data); fit != global_->fit) {
      global_->fit = std::move(fit);
      global_->models.clear();
      local_.reset();
    }
    return *global_;
  }

  std::optional<Suggestion> best_point(Surrogate& surrogate, bool refit, double margin,
                                       const Preferences& preferred, Rng& rng) const {
    auto& [data, fit, models] = surrogate;
    if (models.empty()) {
      models = build_models(data, fit, refit);
    }
    const Acquisition acquisition(data, models, margin, preferred);
    const auto is_admissible = [this](const EncodedPoint& encoded) {
      return admit(encoded).has_value();
    };
    const std::optional<EncodedPoint> best = maximise(acquisition, data, fit, is_admissible, rng);
    return best ? admit(*best) : std::nullopt;
  }

  [[nodiscard]] std::size_t neighbour_count() const {
    return kLeastNeighbours + (kNeighboursPerAxis * domain().size());
  }

  // The local model's data: the rows nearest to the best, by the global model's length scales, and
  // a trust region around them. Choices are fixed to those of the best row.
  [[nodiscard]] GpData around_best(GpData data, const GpFit& fit) const {
    const Points inputs = data.inputs();
    std::vector<double> weights(data.input_size());
    for (std::size_t axis = 0; axis < domain().size(); ++axis) {
      weights[axis] = std::exp(-2 * fit.parameters[0][axis]);
    }
    std::vector<double> distances(inputs.size());
    simd::squared_distances(inputs.columns(), inputs[0], weights, distances);
    std::vector<double> sorted = distances;
    std::ranges::sort(sorted);

    std::vector<std::size_t> near;
    std::vector<double> is_near(inputs.size());
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      if (distances[input] <= sorted[neighbour_count() - 1]) {
        near.push_back(data.rows[input]);
        is_near[input] = 1;
      }
    }
    std::vector<double> squares(data.input_size());
    simd::sum_squared_gaps(inputs.columns(), inputs[0], is_near, squares);
    for (std::size_t axis = 0; axis < domain().size(); ++axis) {
      const double centre = std::clamp(inputs[0][axis], data.box.low[axis], data.box.high[axis]);
      if (domain()[axis].choices > 0) {
        data.box.low[axis] = data.box.high[axis] = centre;
        continue;
      }
      const double reach =
          std::max({kLocalReach * std::sqrt(squares[axis] / static_cast<double>(near.size())),
                    domain().cell_width(axis, centre), kLeastReach});
      data.box.low[axis] = std::max(data.box.low[axis], centre - reach);
      data.box.high[axis] = std::min(data.box.high[axis], centre + reach);
    }
    data.rows = std::move(near);
    return data;
  }

  std::optional<std::int64_t> startup_trials_;
  RankedSample sample_{kMostRows};
  std::uint64_t outcome_version_ = 0;  // the history's, when the surrogates were made
  std::optional<Surrogate> global_;
  std::optional<Surrogate> local_;
};

}  // namespace

std::unique_ptr<Searcher> make_gp(OptionReader& options) {
  std::optional<std::int64_t> startup_trials;
  options.read("startup_trials", startup_trials);
  check_option("gp", "startup_trials", static_cast<double>(startup_trials.value_or(1)), 1);
  return std::make_unique<Gp>(startup_trials);
}

}  // namespace tunewright
