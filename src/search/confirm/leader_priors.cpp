#include "search/confirm/leader_priors.h"

#include <algorithm>
#include <cmath>

#include "search/algorithms/candidates.h"
#include "search/algorithms/gp_inputs.h"

namespace tunewright {
namespace {

// The scale's linear part spans at least so many deviations of the noise.
constexpr double kLeastUnit = 3;
constexpr double kTailSoftness = 0.5;
// The measured noise rests on few runs. The model assumes at least this share of it, and at least
// this share of a prediction's variance is taken to be the config's own.
constexpr double kLeastModelledNoise = 0.5;
constexpr double kLeastSignal = 0.4;
constexpr std::size_t kLeastForModel = 5;

// Linear among the best two fifths and logarithmic beyond, so that bad configs do not flatten the
// leaders.
class LeaderScale {
 public:
  LeaderScale(std::span<const ConfigRuns* const> ranked, double noise_variance)
      : origin_(ranked.front()->all.mean),
        unit_(std::max(ranked[2 * ranked.size() / 5]->all.mean - origin_,
                       kLeastUnit * std::sqrt(noise_variance))) {
    unit_ = unit_ > 0 ? unit_ : 1;
  }

  [[nodiscard]] double target_of(double loss) const {
    const double excess = (loss - origin_) / unit_;
    return excess <= 1 ? excess : 1 + (kTailSoftness * std::log1p((excess - 1) / kTailSoftness));
  }
  [[nodiscard]] Prediction loss_of(const Prediction& target) const {
    return {origin_ + (unit_ * target.mean), unit_ * unit_ * target.variance};
  }
  [[nodiscard]] double unit() const { return unit_; }

 private:
  double origin_;
  double unit_;
};

std::vector<Prediction> predict_from_others(const Domain& domain, const Points& inputs,
                                            const std::vector<double>& targets,
                                            double least_noise) {
  std::vector<Prior> priors = GpInputs(domain, false).priors(whole_box(domain), true);
  Prior& noise = priors.back();
  noise.low = std::clamp(std::log(least_noise), noise.low, noise.high - 1);
  noise.centre = std::max(noise.centre, noise.low);
  const std::vector<double> parameters = fit_parameters(make_matern, inputs, targets, priors);
  return GaussianProcess(make_matern, parameters, inputs, targets).leave_one_out();
}

}  // namespace

std::vector<Belief> leader_priors(const Evidence& evidence,
                                  const std::vector<Parameter>& parameters,
                                  const std::function<std::optional<Point>(TrialId)>& point_of) {
  std::vector<const ConfigRuns*> ranked;
  for (const ConfigRuns& config : evidence.configs()) {
    if (config.is_complete && config.is_eligible()) {
      ranked.push_back(&config);
    }
  }
  if (ranked.empty()) {
    return {};
  }
  std::ranges::sort(ranked, {},
                    [](const ConfigRuns* each) { return std::pair(each->all.mean, each->first); });
  const double noise = evidence.noise().variance;
  const LeaderScale scale(ranked, noise);
  const Domain domain(parameters);
  const GpInputs layout(domain, false);
  Points inputs(layout.size());
  std::vector<double> targets;
  std::vector<std::size_t> modelled;
  Moments spread;
  for (std::size_t index = 0; index < ranked.size(); ++index) {
    const double target = scale.target_of(ranked[index]->all.mean);
    spread.add(target);
    if (const std::optional<Point> point = point_of(ranked[index]->first);
        point && !point->empty()) {
      inputs.add(layout.at(domain.encode(*point)));
      targets.push_back(target);
      modelled.push_back(index);
    }
  }
  // Without a model, every config is a draw from the population of all.
  std::vector<Prediction> predictions(
      ranked.size(), {spread.mean, ranked.size() > 1 ? spread.squares / (spread.count - 1) : 1});
  if (modelled.size() >= kLeastForModel) {
    const std::vector<Prediction> fitted = predict_from_others(
        domain, inputs, targets, kLeastModelledNoise * noise / (scale.unit() * scale.unit()));
    for (std::size_t input = 0; input < modelled.size(); ++input) {
      predictions[modelled[input]] = fitted[input];
    }
  }
  std::vector<Belief> priors;
  for (std::size_t index = 0; index < ranked.size(); ++index) {
    // The prediction is of one run, and so holds the noise.
    const auto [mean, variance] = scale.loss_of(predictions[index]);
    priors.push_back(
        {ranked[index]->first, mean, std::max(variance - noise, kLeastSignal * variance)});
  }
  return priors;
}

}  // namespace tunewright
