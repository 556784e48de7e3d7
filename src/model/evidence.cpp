#include "model/evidence.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <string_view>
#include <unordered_map>

#include "base/values.h"

namespace tunewright {
namespace {

// In the pool, a config's variance counts as at most this multiple of the median one, so that one
// unstable config does not blur all others.
constexpr double kLargestVarianceRatio = 16;
constexpr std::size_t kUsualEntryBytes = 20;

void append_key(std::string& key, const Value& value) {
  if (value.is_map()) {
    for (const Entry& entry : value.as_map()) {
      append_key(key.append(entry.key).append("="), entry.value);
    }
  } else if (value.is_list()) {
    for (const Value& item : value.as_list().items) {
      append_key(key.append("["), item);
    }
  } else if (value.is_float()) {
    // A study pays for this at every trial, and formatting a float is slow.
    const auto bytes = std::bit_cast<std::array<char, sizeof(double)>>(value.as_double());
    key.append(bytes.data(), bytes.size());
  } else {
    key += value.is_opaque() ? value.as_opaque()->digest : to_text(value);
  }
  key += value.is_string() ? '"' : ';';
}

}  // namespace

Measurement Measurement::of(TrialId trial, const Map& varied, const Value& memo) {
  Measurement measurement{
      .trial = trial, .rerun = Rerun::in(memo), .is_defaults = runs_defaults(memo)};
  measurement.config_key.reserve(kUsualEntryBytes * varied.size());
  for (const Entry& entry : varied) {
    append_key(measurement.config_key.append(entry.key).append("="), entry.value);
  }
  return measurement;
}

void Moments::add(double loss) {
  const double gap = loss - mean;
  mean += gap / ++count;
  squares += gap * (loss - mean);
}

Evidence::Evidence(std::span<const Measurement> measurements) {
  std::unordered_map<std::string_view, std::size_t> by_key;
  std::unordered_map<TrialId, std::string_view> keys;
  std::unordered_map<TrialId, double> losses;
  for (const Measurement& run : measurements) {
    // After a resume, an object in a rerun's config may have been pickled to other bytes.
    const auto original = run.rerun ? keys.find(run.rerun->of) : keys.end();
    const std::string_view key = original != keys.end() ? original->second : run.config_key;
    keys.emplace(run.trial, key);
    latest_rerun_ = run.rerun ? &run : latest_rerun_;
    if (!run.loss || (run.rerun && !run.is_complete)) {
      continue;
    }
    const std::size_t index =
        run.is_complete ? by_key.try_emplace(key, configs_.size()).first->second : configs_.size();
    if (index == configs_.size()) {
      configs_.push_back({.first = run.trial, .is_complete = run.is_complete});
    }
    ConfigRuns& config = configs_[index];
    config.is_defaults |= run.is_defaults;
    if (!std::isfinite(*run.loss)) {
      config.has_diverged = true;
      continue;
    }
    config.all.add(*run.loss);
    if (run.rerun) {
      config.reruns.add(*run.loss);
    }
    if (run.is_feasible) {
      config.trials.push_back(run.trial);
      losses.emplace(run.trial, *run.loss);
    }
  }
  for (ConfigRuns& config : configs_) {
    std::ranges::sort(config.trials, {},
                      [&](TrialId trial) { return std::pair(losses.at(trial), trial); });
  }
  pool_noise();
}

// Runs may agree by chance, so a config without scatter counts only if no other has any. And where
// leaders have been rerun they alone count, since bad configs are often far noisier.
void Evidence::pool_noise() {
  const auto relevance = [](const ConfigRuns& config) {
    const bool is_leader = config.reruns.count > 0 && !config.is_defaults;
    return config.all.squares > 0 ? (is_leader ? 3 : 2) : (config.all.count > 1 ? 1 : 0);
  };
  int highest = 1;
  for (const ConfigRuns& config : configs_) {
    highest = std::max(highest, relevance(config));
  }
  std::vector<const Moments*> pool;
  std::vector<double> variances;
  for (const ConfigRuns& config : configs_) {
    if (relevance(config) == highest) {
      pool.push_back(&config.all);
      variances.push_back(config.all.squares / (config.all.count - 1));
    }
  }
  std::ranges::sort(variances);
  const double most =
      variances.empty() ? 0 : kLargestVarianceRatio * variances[variances.size() / 2];
  double squares = 0;
  for (const Moments* moments : pool) {
    squares += std::min(moments->squares, most * (moments->count - 1));
    noise_.freedom += moments->count - 1;
  }
  noise_.variance = pool.empty() ? 0 : squares / noise_.freedom;
}

const ConfigRuns* Evidence::config_of(TrialId first) const {
  const auto found = std::ranges::lower_bound(configs_, first, {}, &ConfigRuns::first);
  return found != configs_.end() && found->first == first && found->is_complete ? &*found : nullptr;
}

const ConfigRuns* Evidence::defaults() const {
  const auto found = std::ranges::find_if(configs_, [](const ConfigRuns& config) {
    return config.is_defaults && config.is_complete && config.all.count > 0;
  });
  return found != configs_.end() ? &*found : nullptr;
}

std::vector<Belief> Evidence::posteriors(std::span<const Belief> priors) const {
  std::vector<Belief> beliefs;
  for (const Belief& prior : priors) {
    if (const ConfigRuns* config = config_of(prior.trial);
        config != nullptr && config->is_eligible()) {
      const double error = noise_.variance / config->all.count;
      const double trust = error > 0 ? prior.variance / (prior.variance + error) : 1;
      beliefs.push_back(
          {prior.trial, prior.mean + (trust * (config->all.mean - prior.mean)), trust * error});
    }
  }
  std::ranges::sort(beliefs, {},
                    [](const Belief& each) { return std::pair(each.mean, each.trial); });
  return beliefs;
}

}  // namespace tunewright
