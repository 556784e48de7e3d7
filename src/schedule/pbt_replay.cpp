#include "schedule/pbt_replay.h"

#include <algorithm>

#include "model/keys.h"
#include "schedule/messages.h"
#include "schedule/state.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

// Drops the early lines of a policy file that describe a state which the trial later replaced.
std::vector<Exploit> last_lineage(std::vector<Exploit> lines) {
  std::size_t first = lines.empty() ? 0 : lines.size() - 1;
  while (first > 0 && lines[first - 1].trial_tag == lines[first].donor_tag) {
    --first;
  }
  lines.erase(lines.begin(), lines.begin() + static_cast<std::ptrdiff_t>(first));
  return lines;
}

}  // namespace

void PbtReplay::Options::read(OptionReader& reader) {
  reader.read("policy", policy);
  reader.read("file_name", file_name);
}

PbtReplay::PbtReplay(Options options)
    : options_(std::move(options)),
      lineage_(last_lineage(parse_policy(options_.policy, options_.file_name))) {}

void PbtReplay::prepare(const std::optional<Objective>& /*objective*/, std::uint64_t /*seed*/) {
  trial_.reset();
  applied_ = 0;
}

bool PbtReplay::advance_to(double iteration) {
  const std::size_t before = applied_;
  while (applied_ < lineage_.size() &&
         iteration >= static_cast<double>(lineage_[applied_].offer_iteration)) {
    ++applied_;
  }
  return applied_ != before;
}

effect::Reconfigure PbtReplay::latest_change(TrialId trial) const {
  const Map& config = lineage_[applied_ - 1].new_config;
  std::vector<std::string> keys;
  for (const Entry& entry : config) {
    keys.push_back(entry.key);
  }
  return {trial, config, perturbed_tag("replay_" + options_.file_name, config, keys), {}};
}

Effects PbtReplay::on_add(const TrialView& view, TrialId trial) {
  if (trial_ && trial_ != trial) {
    throw InvalidArgument(
        "a replay of population based training takes one trial; use num_samples=1 and no grid");
  }
  const bool has_config = !view.config(trial).empty();
  if (lineage_.empty() && !has_config) {
    throw InvalidArgument("the policy file " + options_.file_name +
                          " is empty and the trial has no config, so there is nothing to replay");
  }
  const bool is_rerun = trial_.has_value();
  trial_ = trial;
  applied_ = 0;
  if (lineage_.empty()) {
    return {};
  }
  if (const auto resumes_at = is_rerun ? view.checkpoint_iteration(trial) : std::nullopt;
      resumes_at && advance_to(static_cast<double>(*resumes_at))) {
    return {latest_change(trial)};
  }
  Effects effects{effect::Reconfigure{trial, lineage_.front().donor_config, view.tag(trial), {}}};
  if (has_config && !is_rerun) {
    effects.emplace_back(effect::Warn{"The replay starts from the config in " + options_.file_name +
                                      "; the trial's own config is ignored."});
  }
  return effects;
}

Verdict PbtReplay::on_result(const TrialView& view, TrialId trial, const Map& result) {
  Verdict verdict;
  const std::optional<double> iteration = result.number(keys::kIteration);
  if (iteration && advance_to(*iteration)) {
    if (!view.checkpoint_iteration(trial)) {
      verdict.effects.emplace_back(effect::Warn{std::string(kCheckpointsRequired)});
    }
    verdict.effects.emplace_back(latest_change(trial));
  }
  return verdict;
}

Map PbtReplay::describe() const {
  return {{"name", "pbt_replay"}, {"policy", options_.policy}, {"file_name", options_.file_name}};
}

Value PbtReplay::save() const {
  return wrap_state(describe(), {{"trial", or_null(trial_)}, {"applied", applied_}});
}

bool PbtReplay::load(const Value& state) {
  const Map* inner = unwrap_state(state, describe());
  if (inner == nullptr) {
    return false;
  }
  const Value& trial = inner->at("trial");
  trial_ = trial.is_null() ? std::nullopt : std::optional(trial.as_int());
  applied_ = std::min(static_cast<std::size_t>(inner->at("applied").as_int()), lineage_.size());
  return true;
}

}  // namespace tunewright
