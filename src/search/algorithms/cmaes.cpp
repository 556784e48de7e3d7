// CMA-ES with restarts at twice the population (Auger and Hansen 2005), and a categorical
// distribution beside the Gaussian. A generation is the next `population` trials to end, whenever
// they were drawn. No worker waits for a generation, and the state depends on the history alone.
#include <algorithm>
#include <cmath>

#include "search/algorithms/algorithms.h"
#include "search/algorithms/history_searcher.h"
#include "search/algorithms/kernel_set.h"
#include "search/numerics/cma.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr double kFirstDeviation = 0.2;
// The minimum deviation of a discrete number, in steps. Without it the number would freeze.
constexpr double kLeastDeviationInCells = 0.3;
// The probability that at least one of a point's choices is drawn uniformly, so that none freezes.
constexpr double kChoiceMargin = 0.3;
constexpr double kChoiceLearningRate = 0.4;
// A warm start uses the best 1/kWarmShare of its trials, if it has enough (Nomura et al. 2021).
constexpr std::size_t kWarmShare = 10;
constexpr std::size_t kLeastWarmTrials = 10;
constexpr double kWarmWidening = 0.02;
constexpr std::size_t kLargestPopulation = 512;
constexpr int kAttempts = 100;
constexpr int kAttemptsWithinBounds = 3;

class CmaEs final : public HistorySearcher {
 public:
  CmaEs(std::optional<std::int64_t> population, TrialId first_trial)
      : first_population_(population), first_trial_(first_trial) {}

  [[nodiscard]] Map describe() const override {
    return {{"name", "cmaes"},
            {"population", first_population_ ? Value(*first_population_) : Value()}};
  }

 private:
  void on_prepared() override {
    require_one_objective("cmaes");
    if (domain().has_conditions()) {
      throw InvalidArgument(
          "the searcher 'cmaes' takes no conditional parameters: use 'auto', 'tpe' or 'gp'");
    }
    for (std::size_t axis = 0; axis < domain().size(); ++axis) {
      (domain()[axis].choices > 0 ? choice_axes_ : number_axes_).push_back(axis);
    }
    begin_history();
  }

  std::optional<Suggestion> propose(TrialId /*trial*/, Rng& rng) override {
    catch_up();
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      EncodedPoint encoded = draw(rng);
      domain().snap(encoded, rng);
      if (auto suggestion = admit(encoded)) {
        return suggestion;
      }
    }
    return std::nullopt;
  }

  // Redraws an out-of-bounds point only a few times and then clips it, so that an optimum on a
  // bound can be reached.
  [[nodiscard]] EncodedPoint draw(Rng& rng) const {
    EncodedPoint encoded(domain().size());
    for (int attempt = 0; gaussian_ && attempt < kAttemptsWithinBounds; ++attempt) {
      const std::vector<double> numbers = gaussian_->draw(rng);
      for (std::size_t index = 0; index < numbers.size(); ++index) {
        encoded[number_axes_[index]] = numbers[index];
      }
      if (std::ranges::all_of(numbers, [](double x) { return x >= 0 && x <= 1; })) {
        break;
      }
    }
    for (std::size_t index = 0; index < choice_axes_.size(); ++index) {
      const std::size_t axis = choice_axes_[index];
      const bool evenly = rng.chance(kChoiceMargin / static_cast<double>(choice_axes_.size()));
      encoded[axis] = evenly ? domain().draw(axis, rng) : draw_choice(probabilities_[index], rng);
    }
    return encoded;
  }

  static double draw_choice(const std::vector<double>& probabilities, Rng& rng) {
    double left = rng.uniform();
    std::size_t choice = 0;
    for (; choice + 1 < probabilities.size() && left >= probabilities[choice]; ++choice) {
      left -= probabilities[choice];
    }
    return static_cast<double>(choice);
  }

  [[nodiscard]] bool is_warm(std::size_t row) const { return history()[row].trial < first_trial_; }

  void catch_up() {
    const std::vector<std::size_t>& finished = history().finished();
    if (revision_ != history().revision() ||
        std::ranges::any_of(std::span(finished).subspan(seen_),
                            [&](auto r) { return is_warm(r); })) {
      begin_history();
    }
    for (; seen_ < finished.size(); ++seen_) {
      const EncodedPoint& encoded = history()[finished[seen_]].encoded;
      if (!is_warm(finished[seen_]) &&
          std::ranges::none_of(encoded, [](double x) { return std::isnan(x); })) {
        generation_.push_back(finished[seen_]);
      }
      if (generation_.size() == population_) {
        learn_generation();
      }
    }
  }

  void begin_history() {
    revision_ = history().revision();
    seen_ = restarts_ = 0;
    generation_.clear();
    const double size = std::max(static_cast<double>(domain().size()), 1.0);
    population_ = first_population_.value_or(4 + static_cast<int>(3 * std::log(size)));

    const KernelSet warm = best_warm_trials();
    const EncodedPoint defaults = domain().defaults();
    std::vector<double> mean;
    std::vector<double> deviations;
    for (const std::size_t axis : number_axes_) {
      const KernelSet::Moments spread = warm.moments(axis);
      mean.push_back(spread.count > 0 || std::isnan(defaults[axis]) ? spread.mean : defaults[axis]);
      deviations.push_back(
          std::max(spread.count > 0 ? std::hypot(spread.deviation, kWarmWidening) : kFirstDeviation,
                   kLeastDeviationInCells * domain().cell_width(axis, spread.mean)));
    }
    begin_run(mean, deviations);
    learn_choices(warm_rows_, 1 - kChoiceMargin);
  }

  KernelSet best_warm_trials() {
    warm_rows_.clear();
    std::ranges::copy_if(history().finished(), std::back_inserter(warm_rows_), [&](auto row) {
      return is_warm(row) && history()[row].use == Row::Use::kScored;
    });
    history().rank(warm_rows_);
    const std::size_t count = warm_rows_.size();
    warm_rows_.resize(count < kLeastWarmTrials ? 0 : std::max<std::size_t>(count / kWarmShare, 3));
    KernelSet best(domain());
    for (const std::size_t row : warm_rows_) {
      best.add(history()[row].encoded, 1);
    }
    return best;
  }

  void begin_run(const std::vector<double>& mean, const std::vector<double>& deviations) {
    if (!mean.empty()) {
      gaussian_.emplace(mean, deviations, population_);
    }
    probabilities_.clear();
    for (const std::size_t axis : choice_axes_) {
      const std::size_t choices = domain()[axis].choices;
      probabilities_.emplace_back(choices, 1 / static_cast<double>(choices));
    }
    run_best_.reset();
    idle_generations_ = 0;
  }

  void restart() {
    Rng rng(~problem().seed, ++restarts_);
    population_ = std::max(population_, std::min(2 * population_, kLargestPopulation));
    std::vector<double> mean(number_axes_.size());
    std::ranges::generate(mean, [&] { return rng.uniform(0.1, 0.9); });
    begin_run(mean, std::vector<double>(mean.size(), kFirstDeviation));
  }

  void learn_generation() {
    history().rank(generation_);
    learn_numbers();
    learn_choices(std::span(generation_).first(population_ / 2), kChoiceLearningRate);
    std::vector<std::size_t> rivals{run_best_.value_or(generation_[0]), generation_[0]};
    history().rank(rivals);
    idle_generations_ = rivals[0] == generation_[0] ? 0 : idle_generations_ + 1;
    run_best_ = rivals[0];
    generation_.clear();
    const std::size_t patience = 20 + (60 * domain().size() / population_);
    if (idle_generations_ > patience || (gaussian_ && gaussian_->is_degenerate())) {
      restart();
    }
  }

  void learn_numbers() {
    if (!gaussian_) {
      return;
    }
    std::vector<std::vector<double>> numbers(generation_.size());
    std::vector<double> floors;
    const std::vector<double> mean = gaussian_->mean();
    for (const std::size_t axis : number_axes_) {
      floors.push_back(kLeastDeviationInCells * domain().cell_width(axis, mean[floors.size()]));
      for (std::size_t rank = 0; rank < generation_.size(); ++rank) {
        numbers[rank].push_back(history()[generation_[rank]].encoded[axis]);
      }
    }
    gaussian_->update(std::vector<Cma::Sample>(numbers.begin(), numbers.end()), floors);
  }

  // Moves each choice's probability towards its frequency among the rows.
  void learn_choices(std::span<const std::size_t> rows, double rate) {
    for (std::size_t index = 0; index < choice_axes_.size(); ++index) {
      std::vector<double>& probabilities = probabilities_[index];
      const std::vector<double> before = probabilities;
      const double share = rate / static_cast<double>(std::max<std::size_t>(rows.size(), 1));
      for (const std::size_t row : rows) {
        const double chosen = history()[row].encoded[choice_axes_[index]];
        for (std::size_t choice = 0; choice < probabilities.size() && !std::isnan(chosen);
             ++choice) {
          probabilities[choice] +=
              share * ((chosen == static_cast<double>(choice)) - before[choice]);
        }
      }
    }
  }

  std::optional<std::int64_t> first_population_;
  TrialId first_trial_;
  std::vector<std::size_t> number_axes_;
  std::vector<std::size_t> choice_axes_;

  // How much of the history the distributions have been updated with.
  std::uint64_t revision_ = 0;
  std::size_t seen_ = 0;
  std::vector<std::size_t> generation_;
  std::vector<std::size_t> warm_rows_;

  // The state since the last restart.
  std::uint64_t restarts_ = 0;
  std::size_t population_ = 0;
  std::optional<Cma> gaussian_;
  std::vector<std::vector<double>> probabilities_;  // by choice axis
  std::optional<std::size_t> run_best_;
  std::size_t idle_generations_ = 0;
};

}  // namespace

std::unique_ptr<Searcher> make_cmaes(OptionReader& options) {
  std::optional<std::int64_t> population;
  options.read("population", population);
  check_option("cmaes", "population", population.value_or(4), 4, 1e4);
  return std::make_unique<CmaEs>(population, 0);
}

std::unique_ptr<Searcher> make_cmaes_from(TrialId first_trial) {
  return std::make_unique<CmaEs>(std::nullopt, first_trial);
}

}  // namespace tunewright
