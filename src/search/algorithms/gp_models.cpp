#include "search/algorithms/gp_models.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string_view>

#include "search/numerics/warping.h"

namespace tunewright {
namespace {

constexpr double kSoftest = 0.5;
constexpr double kSoftnessRatio = 5;
constexpr int kWarpings = 4;
constexpr double kKnee = 2;

// Training steps are modelled on a log scale, on which a ratio of 50 spans a parameter's range.
constexpr double kStepScale = 0.25;

constexpr std::string_view kParametersKey = "gp_parameters";
constexpr std::string_view kOutcomesKey = "gp_outcomes";

// An objective's losses or a constraint's violations. Failures count as infinite.
std::vector<double> outputs_of(const GpData& data, std::size_t model) {
  const std::size_t objectives = data.problem.objectives;
  std::vector<double> outputs;
  for (const std::size_t index : data.rows) {
    const Row& row = data.history[index];
    if (row.use == Row::Use::kFailed) {
      outputs.push_back(std::numeric_limits<double>::infinity());
    } else {
      outputs.push_back(model < objectives ? row.losses[model]
                                           : row.violations[model - objectives]);
    }
  }
  return outputs;
}

// Returns the losses under the warping with the highest likelihood. The signal variance is
// optimised for each warping.
std::vector<double> likeliest_warping(GaussianProcess& process, std::span<const double> losses) {
  std::vector<double> best;
  double best_likelihood = 0;
  for (int step = 0; step < kWarpings; ++step) {
    Warped warped = warp_losses(losses, kSoftest * std::pow(kSoftnessRatio, step));
    process.set_targets(warped.targets);
    const double likelihood =
        warped.log_jacobian - (static_cast<double>(losses.size()) * std::log(process.misfit()) / 2);
    if (best.empty() || likelihood > best_likelihood) {
      best = std::move(warped.targets);
      best_likelihood = likelihood;
    }
  }
  return best;
}

GaussianProcess build_model(const GpData& data, const Points& inputs, std::size_t model,
                            std::vector<double>& parameters, bool refit) {
  const std::vector<Prior> priors = data.layout().priors(data.box, data.problem.is_noisy);
  if (parameters.empty()) {
    std::ranges::transform(priors, std::back_inserter(parameters), &Prior::centre);
  }
  const std::vector<double> outputs = outputs_of(data, model);
  // Hypervolume depends on the scale, so with several objectives only losses far from the front are
  // warped.
  std::vector<double> targets = model < data.problem.objectives
                                    ? warp_losses(outputs, 1, kKnee).targets
                                    : warp_violations(outputs);
  GaussianProcess process(make_matern, parameters, inputs, targets);
  if (model == 0 && data.problem.objectives == 1) {
    targets = likeliest_warping(process, outputs);
    process.set_targets(targets);
  }
  if (!refit) {
    return process;
  }
  parameters = fit_parameters(make_matern, inputs, targets, priors, parameters);
  return {make_matern, parameters, inputs, targets};
}

// Nothing unless the memo holds a fit of the right size. It may come from another searcher or
// space.
std::optional<GpFit> fit_in(const Value& memo, const GpData& data) {
  const Value* list = memo.is_map() ? memo.as_map().find(kParametersKey) : nullptr;
  const std::size_t each = data.input_size() + 2;
  const std::size_t models = data.problem.objectives + data.problem.result_constraints;
  if (list == nullptr || !list->is_list() || list->as_list().items.size() != models * each) {
    return std::nullopt;
  }
  GpFit fit{.parameters = std::vector<std::vector<double>>(models),
            .outcomes = static_cast<std::size_t>(memo.as_map().at(kOutcomesKey).as_int())};
  for (std::size_t index = 0; index < models * each; ++index) {
    fit.parameters[index / each].push_back(list->as_list().items[index].as_double());
  }
  return fit;
}

}  // namespace

Points GpData::inputs() const {
  double furthest = 0;
  for (const std::size_t row : rows) {
    furthest = std::max(furthest, history[row].step);
  }
  Points points(input_size());
  for (const std::size_t index : rows) {
    const Row& row = history[index];
    std::vector<double> input = input_at(row.encoded);
    if (problem.early_stopping && row.use == Row::Use::kScored && row.is_partial && row.step > 0) {
      input.back() = kStepScale * std::log(row.step / furthest);
    }
    points.add(input);
  }
  return points;
}

Value GpFit::to_memo() const {
  List list;
  for (const std::vector<double>& model : parameters) {
    list.items.insert(list.items.end(), model.begin(), model.end());
  }
  return Map{{std::string(kParametersKey), std::move(list)}, {std::string(kOutcomesKey), outcomes}};
}

GpFit GpFit::latest(const GpData& data) {
  for (std::size_t row = data.history.size(); row-- > 0;) {
    if (std::optional<GpFit> fit = fit_in(data.history[row].memo, data)) {
      return std::move(*fit);
    }
  }
  return {};
}

std::vector<GaussianProcess> build_models(const GpData& data, GpFit& fit, bool refit) {
  const Points inputs = data.inputs();
  fit.parameters.resize(data.problem.objectives + data.problem.result_constraints);
  std::vector<GaussianProcess> models;
  for (std::vector<double>& parameters : fit.parameters) {
    models.push_back(build_model(data, inputs, models.size(), parameters, refit));
  }
  return models;
}

}  // namespace tunewright
