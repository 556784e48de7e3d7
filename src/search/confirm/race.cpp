#include "search/confirm/race.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "search/numerics/improvement.h"

namespace tunewright {
namespace {

constexpr double kRunsPerRival = 4;
// The runs that are left are planned as so many batches, each of limited size.
constexpr double kBatchesLeft = 3;
constexpr double kLargestBatch = 8;
constexpr std::size_t kMostContenders = 20;
constexpr std::size_t kProbedLeaders = 3;
constexpr double kMostLostReruns = 2;
constexpr int kPosteriorDraws = 400;
// The defaults are clearly behind once they trail by so many standard errors.
constexpr double kClearGap = 4;

}  // namespace

Race::Race(const Evidence& evidence, const std::vector<Belief>& priors,
           std::map<TrialId, Attempts> attempts)
    : evidence_(evidence), attempts_(std::move(attempts)), beliefs_(evidence.posteriors(priors)) {
  beliefs_.resize(std::min(beliefs_.size(), kMostContenders));
  const double noise = evidence.noise().variance;
  for (Belief& belief : beliefs_) {
    priors_.push_back(*std::ranges::find(priors, belief.trial, &Belief::trial));
    if (noise > 0) {
      belief.variance /= 1 + (attempts_of(belief.trial).running * belief.variance / noise);
    }
  }
}

Race::Attempts Race::attempts_of(TrialId config) const {
  const auto found = attempts_.find(config);
  return found == attempts_.end() ? Attempts() : found->second;
}

bool Race::can_rerun(TrialId config) const { return attempts_of(config).lost < kMostLostReruns; }

double Race::reruns_of(TrialId config) const {
  return evidence_.config_of(config)->reruns.count + attempts_of(config).running;
}

std::optional<TrialId> Race::probe(bool is_last) const {
  if (is_last && beliefs_.size() > 1) {
    const ConfigRuns* other = evidence_.defaults();
    const double top = evidence_.config_of(beliefs_[0].trial)->all.mean;
    if (other == nullptr && evidence_.config_of(beliefs_[1].trial)->all.mean == top) {
      const auto below = std::ranges::find_if(evidence_.configs(), [&](const ConfigRuns& config) {
        return config.is_eligible() && config.all.mean > top;
      });
      other = below != evidence_.configs().end() ? &*below : nullptr;
    }
    if (other != nullptr && can_rerun(other->first) && reruns_of(other->first) == 0) {
      return other->first;
    }
  }
  std::optional<TrialId> least;
  for (const Belief& belief :
       std::span(beliefs_).first(std::min(beliefs_.size(), kProbedLeaders))) {
    if (can_rerun(belief.trial) && (!least || reruns_of(belief.trial) < reruns_of(*least))) {
      least = belief.trial;
    }
  }
  return least;
}

double Race::leaders_shortfall() const {
  const TrialId leader = beliefs_.front().trial;
  return can_rerun(leader) ? std::max(1 - reruns_of(leader), 0.0) : 0;
}

// The defaults run twice, and while they may be as good as the leader, as often as it was rerun.
double Race::defaults_shortfall() const {
  const ConfigRuns* defaults = evidence_.defaults();
  const Belief& leader = beliefs_.front();
  if (defaults == nullptr || defaults->first == leader.trial || !can_rerun(defaults->first)) {
    return 0;
  }
  const double runs = defaults->all.count + attempts_of(defaults->first).running;
  const double error = std::sqrt(leader.variance + (evidence_.noise().variance / runs));
  const bool is_clear = defaults->all.mean - leader.mean > kClearGap * error;
  return std::max(std::max(is_clear ? 0 : reruns_of(leader.trial), 2.0) - runs, 0.0);
}

// The inverse of the chance that two draws from the posterior have the same winner.
double Race::effective_contenders() const {
  Rng rng;
  std::vector<double> wins(beliefs_.size());
  std::vector<double> drawn(beliefs_.size());
  for (int draw = 0; draw < kPosteriorDraws; ++draw) {
    std::ranges::transform(beliefs_, drawn.begin(), [&](const Belief& belief) {
      return belief.mean + (std::sqrt(belief.variance) * rng.normal());
    });
    wins[std::ranges::min_element(drawn) - drawn.begin()] += 1.0 / kPosteriorDraws;
  }
  return 1 / simd::dot(wins, wins);
}

double Race::wanted_runs() const {
  if (beliefs_.empty()) {
    return 0;
  }
  return leaders_shortfall() + defaults_shortfall() +
         std::floor(kRunsPerRival * std::max(effective_contenders() - 1, 0.0));
}

double Race::most_wanted_runs(double reruns) {
  return 1 + std::max(reruns, 2.0) + (kRunsPerRival * kMostContenders);
}

// The knowledge gradient (Frazier et al. 2008), of a few runs at once: one run alone rarely changes
// the winner, and would look worthless.
std::optional<TrialId> Race::most_informative(double runs_left) const {
  const double batch = std::clamp(runs_left / kBatchesLeft, 1.0, kLargestBatch);
  std::optional<TrialId> best;
  double best_value = 0;
  for (std::size_t index = 0; index < beliefs_.size(); ++index) {
    const auto& [config, mean, variance] = beliefs_[index];
    const double rival = beliefs_.size() > 1 ? beliefs_[index == 0 ? 1 : 0].mean : mean;
    const double shift = variance * variance / (variance + (evidence_.noise().variance / batch));
    if (can_rerun(config) && shift > 0) {
      const double value = log_expected_improvement({std::abs(mean - rival), shift}, 0).value;
      if (!best || value > best_value) {
        best = config;
        best_value = value;
      }
    }
  }
  return best;
}

std::optional<TrialId> Race::next(double runs_left) const {
  if (beliefs_.empty()) {
    return std::nullopt;
  }
  if (leaders_shortfall() > 0) {
    return beliefs_.front().trial;
  }
  return defaults_shortfall() > 0 ? evidence_.defaults()->first : most_informative(runs_left);
}

}  // namespace tunewright
