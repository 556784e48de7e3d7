#include "search/algorithms/transfer.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

#include "search/algorithms/candidates.h"

namespace tunewright {
namespace {

constexpr std::size_t kMostWinners = 10;
// A winner is chosen for the experiments that it serves better than the trials so far do, and with
// this weight for its scores in all of them.
constexpr double kMeanWeight = 0.2;
// What a normal score is worth in the log of the acquisition, and the trials that halve that.
constexpr double kFirstStrength = 2;
constexpr double kHalvingTrials = 6;
constexpr std::size_t kMostEarlierRows = 128;
constexpr std::size_t kLeadersOfAnExperiment = 8;
// Agreement is measured on this many of the run's trials, and after them the run is on its own.
constexpr std::size_t kMostOwnRows = 60;
constexpr double kFlatLogLength = 10;

// By the rows' ranks, best first. Ties share their mean rank.
std::vector<double> normal_scores(const History& history, const std::vector<std::size_t>& ranked) {
  const Parameter standard{.kind = Parameter::Kind::kNormal};
  std::vector<double> scores;
  for (std::size_t end = 0; end < ranked.size();) {
    const std::size_t first = end;
    while (end < ranked.size() && history[ranked[end]].ties_with(history[ranked[first]])) {
      ++end;
    }
    scores.resize(end, standard.from_unit(static_cast<double>(first + end) / 2 /
                                          static_cast<double>(ranked.size())));
  }
  return scores;
}

// Kendall's statistic of the predictions for rows that are ranked best first, in standard
// deviations under independence.
double agreement(const std::vector<double>& predictions, const std::vector<double>& scores) {
  double sum = 0;
  for (std::size_t later = 0; later < scores.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      if (scores[earlier] != scores[later] && predictions[earlier] != predictions[later]) {
        sum += predictions[earlier] < predictions[later] ? 1 : -1;
      }
    }
  }
  const auto count = static_cast<double>(scores.size());
  return sum == 0 ? 0 : sum / std::sqrt(count * (count - 1) * ((2 * count) + 5) / 18);
}

}  // namespace

void Transfer::add(const Observation& earlier) {
  Earlier& experiment = experiments_[earlier.experiment];
  experiment.observations.push_back(earlier);
  experiment.is_fitted = false;
}

std::vector<Observation> Transfer::take_reproduced_by(const Observation& own) {
  std::vector<Observation> taken;
  const std::uint64_t point = domain_->fingerprint(own.point);
  std::erase_if(experiments_, [&](const auto& entry) {
    const std::vector<Observation>& trials = entry.second.observations;
    bool is_reproduced = false;
    for (const Observation& earlier : trials) {
      if (!own.losses.empty() && earlier.losses == own.losses) {
        is_reproduced = domain_->fingerprint(earlier.point) == point;
        if (!is_reproduced) {
          break;
        }
      }
    }
    if (is_reproduced) {
      taken.insert(taken.end(), trials.begin(), trials.end());
    }
    return is_reproduced;
  });
  return taken;
}

void Transfer::fit(Earlier& experiment) const {
  History history;
  for (const Observation& observation : experiment.observations) {
    history.record(observation, *problem_, *domain_);
  }
  experiment = {.observations = std::move(experiment.observations), .is_fitted = true};
  const std::vector<std::size_t> rows = history.ranked_sample(kMostEarlierRows);
  if (rows.empty()) {
    return;
  }
  Points inputs(layout_.size());
  for (const std::size_t row : rows) {
    inputs.add(layout_.at(history[row].encoded));
    if (inputs.size() <= kLeadersOfAnExperiment && history[row].use == Row::Use::kScored) {
      experiment.leaders.push_back(history[row].encoded);
    }
  }
  std::vector<Prior> priors = layout_.priors(whole_box(*domain_), true);
  for (std::size_t axis = 0; axis < layout_.size(); ++axis) {
    const std::span column(inputs.columns().data + (axis * inputs.columns().stride), inputs.size());
    if (std::ranges::min(column) == std::ranges::max(column)) {
      priors[axis] = {kFlatLogLength, 1, kFlatLogLength - 1, kFlatLogLength + 1};
      if (axis < domain_->size() && rows.size() > 1) {
        experiment.constant_axes.push_back(axis);
      }
    }
  }
  const std::vector<double> scores = normal_scores(history, rows);
  experiment.model = std::make_shared<const GaussianProcess>(
      make_matern, fit_parameters(make_matern, inputs, scores, priors), inputs, scores);
}

// Each weight is 1 without evidence, and lies between 0 and 4.
std::vector<Transfer::Weighted> Transfer::weigh(const History& history) {
  const std::vector<std::size_t> rows = history.ranked_sample(kMostOwnRows);
  const std::vector<double> scores = normal_scores(history, rows);
  std::vector<Weighted> weighted;
  for (auto& [number, experiment] : experiments_) {
    if (!experiment.is_fitted) {
      fit(experiment);
    }
    if (experiment.model) {
      std::vector<double> predictions;
      predictions.reserve(rows.size());
      for (const std::size_t row : rows) {
        predictions.push_back(experiment.model->mean_at(layout_.at(history[row].encoded)));
      }
      const double belief = std::erfc(-agreement(predictions, scores) / std::numbers::sqrt2);
      weighted.push_back({&experiment, belief * belief});
    }
  }
  return weighted;
}

std::size_t Transfer::winner_count() const {
  return empty() ? 0 : std::min(2 * (experiments_.size() + 1), kMostWinners);
}

std::vector<EncodedPoint> Transfer::winners(const History& history, Rng& rng) {
  const std::vector<Weighted> weighted = weigh(history);
  std::vector<double> reached(weighted.size(), kInfinity);
  for (std::size_t row = 0; row < history.size(); ++row) {
    for (std::size_t index = 0; index < weighted.size(); ++index) {
      const GaussianProcess& model = *weighted[index].experiment->model;
      reached[index] = std::min(reached[index], model.mean_at(layout_.at(history[row].encoded)));
    }
  }
  std::multimap<double, EncodedPoint> by_merit;
  for (const auto& [source, unused] : weighted) {
    const std::size_t count = history.size() == 0 ? 1 : kLeadersOfAnExperiment;
    for (EncodedPoint leader : source->leaders | std::views::take(count)) {
      const std::vector<double> input = layout_.at(leader);
      double merit = 0;
      for (std::size_t index = 0; index < weighted.size(); ++index) {
        const double score = weighted[index].experiment->model->mean_at(input);
        merit += weighted[index].weight * (std::min(score, reached[index]) + (kMeanWeight * score));
      }
      // After the first trial, vary what the earlier experiment never varied.
      for (const std::size_t axis : source->constant_axes) {
        leader[axis] = history.size() > 0 ? domain_->draw(axis, rng) : leader[axis];
      }
      domain_->snap(leader, rng);
      by_merit.emplace(merit, std::move(leader));
    }
  }
  std::vector<EncodedPoint> points;
  for (auto& [merit, point] : by_merit) {
    points.push_back(std::move(point));
  }
  return points;
}

void Transfer::add_to(Preferences& preferences, const History& history) {
  const auto own = static_cast<double>(history.outcome_count());
  if (empty() || own > kMostOwnRows) {
    return;
  }
  const std::vector<Weighted> weighted = weigh(history);
  const double strength = kFirstStrength * kHalvingTrials / (kHalvingTrials + own) /
                          static_cast<double>(weighted.size());
  for (const auto& [experiment, weight] : weighted) {
    preferences.add(-strength * weight, [model = experiment->model](auto input, auto gradient) {
      return model->mean_at(input, gradient);
    });
  }
}

}  // namespace tunewright
