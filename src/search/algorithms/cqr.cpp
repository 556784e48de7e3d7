// Conformalised quantile regression (Salinas et al. 2023). Boosted trees predict quantiles of the
// loss. Each candidate is scored by a random one of its quantiles, and the lowest score wins. This
// is Thompson sampling, which also makes parallel trials differ.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/algorithms/algorithms.h"
#include "search/algorithms/candidates.h"
#include "search/algorithms/history_searcher.h"
#include "search/numerics/quantile_trees.h"

namespace tunewright {
namespace {

constexpr std::size_t kQuantiles = 5;
constexpr std::size_t kMostTreeRows = 500;
// Trees give a leader's close neighbours the leader's own score, so short steps would always beat
// long ones. Short steps therefore get every fourth trial, and compete with no others.
constexpr CandidateMix kLongSteps{
    .uniform = 1000, .local = 500, .shortest_step = 0.2, .longest_step = 0.6};
constexpr CandidateMix kShortSteps{
    .uniform = 0, .local = 500, .shortest_step = 0.02, .longest_step = 0.2};
constexpr TrialId kTrialsPerShortStep = 4;
constexpr std::size_t kLeaders = 5;
// Above this many rows, one in ten is held out to calibrate the quantiles.
constexpr std::size_t kLeastToCalibrate = 32;
constexpr std::size_t kHeldOutShare = 10;
// A parameter with more choices than this is encoded by its index instead of one-hot.
constexpr std::size_t kMostIndicators = 32;

double level_of(std::size_t index) { return static_cast<double>(index + 1) / (kQuantiles + 1); }

struct Example {
  std::vector<double> features;
  double target;
};

class CalibratedQuantiles {
 public:
  CalibratedQuantiles(std::vector<Example> examples, Rng& rng) {
    std::vector<Example> held_out;
    const std::size_t count =
        examples.size() > kLeastToCalibrate ? examples.size() / kHeldOutShare : 0;
    while (held_out.size() < count) {
      std::swap(examples[rng.below(examples.size())], examples.back());
      held_out.push_back(std::move(examples.back()));
      examples.pop_back();
    }
    train(examples);
    for (std::size_t low = 0; low < kQuantiles / 2 && count > 0; ++low) {
      calibrate(low, kQuantiles - 1 - low, held_out);
    }
  }

  [[nodiscard]] double predict(std::size_t index, std::span<const double> features) const {
    return models_[index].predict(features) + shifts_[index];
  }

 private:
  void train(const std::vector<Example>& examples) {
    Points points(examples[0].features.size());
    std::vector<double> targets;
    for (const Example& example : examples) {
      points.add(example.features);
      targets.push_back(example.target);
    }
    const BinnedPoints binned(points);
    for (std::size_t index = 0; index < kQuantiles; ++index) {
      models_.emplace_back(binned, targets, level_of(index));
    }
  }

  // Widens or narrows the interval until it covers its share of the examples (Romano et al. 2019).
  void calibrate(std::size_t low, std::size_t high, const std::vector<Example>& examples) {
    std::vector<double> misses;
    misses.reserve(examples.size());
    for (const auto& [features, target] : examples) {
      misses.push_back(std::max(predict(low, features) - target, target - predict(high, features)));
    }
    const double coverage = level_of(high) - level_of(low);
    shifts_[high] = quantile(misses, coverage * (1 + (1 / static_cast<double>(misses.size()))));
    shifts_[low] = -shifts_[high];
  }

  std::vector<QuantileTrees> models_;
  std::array<double, kQuantiles> shifts_{};
};

class Cqr final : public HistorySearcher {
 public:
  explicit Cqr(std::int64_t startup_trials) : startup_trials_(startup_trials) {}

  [[nodiscard]] Map describe() const override {
    return {{"name", "cqr"}, {"startup_trials", startup_trials_}};
  }

 private:
  void on_prepared() override { require_one_objective("cqr"); }

  std::optional<Suggestion> propose(TrialId trial, Rng& rng) override {
    if (history().outcome_count() < static_cast<std::size_t>(startup_trials_)) {
      return start_up(trial, rng);
    }
    const std::vector<std::size_t> rows = sample_.rows(history());
    const CalibratedQuantiles model(examples_from(rows), rng);
    const auto leaders = std::span(rows).first(std::min(rows.size(), kLeaders));
    const CandidateMix& mix = trial % kTrialsPerShortStep == 0 ? kShortSteps : kLongSteps;
    std::vector<double> candidates;
    std::vector<double> scores;
    for (const EncodedPoint& encoded :
         draw_candidates(domain(), history(), leaders, whole_box(domain()), mix, rng)) {
      candidates.insert(candidates.end(), encoded.begin(), encoded.end());
      scores.push_back(-model.predict(rng.below(kQuantiles), features_of(encoded)));
    }
    return admit_best(candidates, std::move(scores));
  }

  // The targets are ranks, which keep the order of quantiles and handle failures and infinities. A
  // running trial without results gets the middle rank.
  [[nodiscard]] std::vector<Example> examples_from(const std::vector<std::size_t>& ranked) const {
    std::vector<Example> examples;
    double target = 0;
    for (std::size_t rank = 0; rank < ranked.size(); ++rank) {
      const Row& row = history()[ranked[rank]];
      if (rank > 0 && !row.ties_with(history()[ranked[rank - 1]])) {
        target = static_cast<double>(rank);
      }
      examples.push_back({features_of(row.encoded), target});
    }
    for (const std::size_t row : history().running()) {
      if (history()[row].use == Row::Use::kPending && examples.size() < 2 * ranked.size()) {
        examples.push_back({features_of(history()[row].encoded), target / 2});
      }
    }
    return examples;
  }

  [[nodiscard]] std::vector<double> features_of(const EncodedPoint& encoded) const {
    std::vector<double> features;
    features.reserve(encoded.size());
    for (std::size_t axis = 0; axis < encoded.size(); ++axis) {
      const std::size_t choices = domain()[axis].choices;
      if (choices == 0 || choices > kMostIndicators) {
        features.push_back(std::isnan(encoded[axis]) ? -1 : encoded[axis]);
        continue;
      }
      for (std::size_t choice = 0; choice < choices; ++choice) {
        features.push_back(encoded[axis] == static_cast<double>(choice) ? 1 : 0);
      }
    }
    return features;
  }

  std::int64_t startup_trials_;
  RankedSample sample_{kMostTreeRows};
};

}  // namespace

std::unique_ptr<Searcher> make_cqr(OptionReader& options) {
  std::int64_t startup_trials = 5;
  options.read("startup_trials", startup_trials);
  check_option("cqr", "startup_trials", startup_trials, 1);
  return std::make_unique<Cqr>(startup_trials);
}

}  // namespace tunewright
