#include "schedule/population_scheduler.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "model/keys.h"
#include "schedule/checks.h"
#include "schedule/messages.h"
#include "schedule/policy_log.h"
#include "schedule/state.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

double first_sync_point(const PopulationScheduler::Options& options) {
  return std::max(options.perturbation_interval, options.burn_in_period);
}

std::int64_t stored_iteration(const TrialView& view, TrialId trial) {
  const double iteration = view.last_result(trial).number(keys::kIteration).value_or(0);
  return std::abs(iteration) < 0x1p63 ? static_cast<std::int64_t>(iteration) : 0;
}

std::string policy_file(const TrialView& view, TrialId trial) {
  return fmt::format("pbt_policy_{}.txt", view.name(trial));
}

}  // namespace

void PopulationScheduler::Options::read(OptionReader& reader) {
  scoring.read(reader);
  reader.read("perturbation_interval", perturbation_interval);
  reader.read("burn_in_period", burn_in_period);
  reader.read("quantile_fraction", quantile_fraction);
  reader.read("log_config", log_config);
  reader.read("require_attrs", require_attrs);
  reader.read("synch", synch);
}

PopulationScheduler::PopulationScheduler(std::string name, Options options)
    : ScoringScheduler(std::move(name), options.scoring),
      options_(std::move(options)),
      sync_point_(first_sync_point(options_)) {
  constexpr OptionCheck kCheck("population based training");
  kCheck(options_.perturbation_interval > 0, "perturbation_interval", "positive",
         options_.perturbation_interval);
  kCheck(options_.burn_in_period >= 0, "burn_in_period", "at least 0", options_.burn_in_period);
  kCheck(options_.quantile_fraction >= 0 && options_.quantile_fraction <= 0.5, "quantile_fraction",
         "from 0 to 0.5", options_.quantile_fraction);
}

Map PopulationScheduler::state_options() const {
  return {{"perturbation_interval", options_.perturbation_interval},
          {"burn_in_period", options_.burn_in_period},
          {"quantile_fraction", options_.quantile_fraction},
          {"log_config", options_.log_config},
          {"require_attrs", options_.require_attrs},
          {"synch", options_.synch}};
}

void PopulationScheduler::reset(std::uint64_t seed) {
  population_ = Population();
  rng_ = Rng(seed);
  stats_ = {};
  sync_point_ = first_sync_point(options_);
  latest_interval_end_ = 0;
  furthest_ended_ = 0;
  warnings_ = {};
  load_model({});
}

std::optional<double> PopulationScheduler::score(TrialId trial) const {
  const Member* member = population_.find(trial);
  return member == nullptr ? std::nullopt : member->score;
}

Effects PopulationScheduler::on_add(const TrialView& view, TrialId trial) {
  require_objective();
  Map config = view.config(trial);
  fill(config, rng_);
  population_.add(trial, original_tag(view.tag(trial)));
  Effects effects;
  if (config != view.config(trial)) {
    effects.emplace_back(effect::Reconfigure{trial, std::move(config), view.tag(trial), {}});
  }
  return effects;
}

void PopulationScheduler::warn_once(std::string message, Effects& effects) {
  if (std::ranges::find(warnings_.items, Value(message)) == warnings_.items.end()) {
    warnings_.items.emplace_back(message);
    effects.emplace_back(effect::Warn{std::move(message)});
  }
}

void PopulationScheduler::check_fields(const Map& result, Effects& effects) {
  for (const auto& [option, key] :
       {std::pair("time_attr", scoring().time_attr), std::pair("metric", *scoring().metric)}) {
    if (result.number(key)) {
      continue;
    }
    const std::string problem = fmt::format(
        "A result has no number for '{}', the {} of population based training.", key, option);
    if (options_.require_attrs) {
      throw Error(problem + " Report it in every result, or pass require_attrs=False.");
    }
    warn_once(problem + " Such results are skipped.", effects);
  }
}

Verdict PopulationScheduler::on_result(const TrialView& view, TrialId trial, const Map& result) {
  Verdict verdict;
  const std::optional<TimedScore> scored = read(result);
  if (!scored) {
    check_fields(result, verdict.effects);
    return verdict;
  }
  if (population_.find(trial) == nullptr) {
    population_.add(trial, original_tag(view.tag(trial)));
  }
  if (scored->time < options_.burn_in_period ||
      scored->time - population_.at(trial).interval_start < options_.perturbation_interval) {
    return verdict;
  }
  const double earlier_progress = population_.at(trial).progress;
  population_.set_score(trial, scored->score);
  population_.set_progress(trial, scored->time);
  latest_interval_end_ = scored->time;
  observe(trial, *scored, view.config(trial));
  if (options_.synch) {
    if (have_synced(trial)) {
      run_round(view, verdict.effects);
    }
    verdict.decision = Decision::kPause;
  } else {
    population_.set_interval_start(trial, scored->time);
    offer_or_exploit(view, population_.rank_of(trial),
                     population_.quantiles(options_.quantile_fraction), verdict.effects);
    if (population_.at(trial).progress <= earlier_progress) {
      // The exploit undid the trial's progress. If the trial kept its place ahead of a donor
      // that waits for a slot, it could repeat this interval for ever.
      population_.defer(trial);
    }
    verdict.decision = count_waiting(view) > 0 ? Decision::kPause : Decision::kContinue;
  }
  return verdict;
}

bool PopulationScheduler::have_synced(std::optional<TrialId> except) const {
  for (const Population::SortKey& key : population_.by_progress()) {
    if (key.trial != except) {
      return key.value >= sync_point_;
    }
  }
  return true;
}

void PopulationScheduler::run_round(const TrialView& view, Effects& effects) {
  for (const Population::SortKey& key : population_.by_progress()) {
    population_.set_interval_start(key.trial, latest_interval_end_);
  }
  // Best first, so that every donor offers its checkpoint before another trial copies it.
  const Population::Quantiles quantiles = population_.quantiles(options_.quantile_fraction);
  for (std::size_t rank = quantiles.end; rank-- > 0;) {
    // A member may have been stopped and still await its closing call.
    if (is_live(view.status(population_.at_rank(rank)))) {
      offer_or_exploit(view, rank, quantiles, effects);
    }
  }
  const double least = population_.by_progress().begin()->value;
  const double greatest = population_.by_progress().rbegin()->value;
  sync_point_ = std::max({sync_point_ + options_.perturbation_interval, greatest, furthest_ended_});
  if (least >= sync_point_) {
    sync_point_ = least + options_.perturbation_interval;
  }
}

void PopulationScheduler::offer_or_exploit(const TrialView& view, std::size_t rank,
                                           const Population::Quantiles& quantiles,
                                           Effects& effects) {
  const TrialId trial = population_.at_rank(rank);
  if (rank >= quantiles.top_begin) {
    offer(view, trial, effects);
    return;
  }
  withdraw(trial, effects);
  if (rank < quantiles.bottom_end && quantiles.top_begin < quantiles.end) {
    const std::size_t drawn = quantiles.top_begin + rng_.below(quantiles.end - quantiles.top_begin);
    const Member& donor = population_.at(population_.at_rank(drawn));
    if (donor.offer && is_live(view.status(donor.trial))) {
      exploit(view, population_.at(trial), donor, effects);
    }
  }
}

void PopulationScheduler::offer(const TrialView& view, TrialId trial, Effects& effects) {
  ++stats_.checkpoints;
  if (const std::optional<std::int64_t> iteration = view.checkpoint_iteration(trial)) {
    population_.set_offer(trial, iteration);
    effects.emplace_back(effect::Offer{trial});
  } else {
    withdraw(trial, effects);
    warn_once(std::string(kCheckpointsRequired), effects);
  }
}

void PopulationScheduler::withdraw(TrialId trial, Effects& effects) {
  if (population_.at(trial).offer) {
    population_.set_offer(trial, std::nullopt);
    effects.emplace_back(effect::Withdraw{trial});
  }
}

void PopulationScheduler::exploit(const TrialView& view, const Member& trial, const Member& donor,
                                  Effects& effects) {
  const Map& donor_config = view.config(donor.trial);
  const Map config = explore(trial, donor, donor_config, rng_);
  effects.emplace_back(effect::Reconfigure{
      trial.trial, config, perturbed_tag(trial.tag, config, explored_keys()), donor.trial});
  if (options_.log_config) {
    const auto loggable = [this](const Map& given) {
      return options_.to_loggable ? options_.to_loggable(given) : given;
    };
    const std::string line = to_line({trial.tag, donor.tag, stored_iteration(view, trial.trial),
                                      stored_iteration(view, donor.trial), loggable(donor_config),
                                      loggable(config), *donor.offer});
    effects.emplace_back(effect::Log{"pbt_global.txt", line, ""});
    effects.emplace_back(
        effect::Log{policy_file(view, trial.trial), line, policy_file(view, donor.trial)});
  }
  population_.set_interval_start(trial.trial, donor.interval_start);
  population_.set_progress(trial.trial, donor.progress);
  ++stats_.perturbations;
}

Effects PopulationScheduler::remove_trial(const TrialView& view, TrialId trial) {
  Effects effects;
  const Member* member = population_.find(trial);
  if (member == nullptr) {
    return effects;
  }
  furthest_ended_ = std::max(furthest_ended_, member->progress);
  withdraw(trial, effects);
  population_.remove(trial);
  forget(trial);
  if (options_.synch && !population_.by_progress().empty() && have_synced(std::nullopt)) {
    run_round(view, effects);
  }
  return effects;
}

Effects PopulationScheduler::on_complete(const TrialView& view, TrialId trial,
                                         const Map& /*result*/) {
  return remove_trial(view, trial);
}

Effects PopulationScheduler::on_error(const TrialView& view, TrialId trial) {
  return remove_trial(view, trial);
}

Effects PopulationScheduler::on_remove(const TrialView& view, TrialId trial) {
  return remove_trial(view, trial);
}

Choice PopulationScheduler::choose(const TrialView& view) {
  Choice first_in = Scheduler::choose(view);
  if (!first_in.trial || population_.find(*first_in.trial) == nullptr) {
    return first_in;
  }
  // If times are infinite, or so large that adding an interval changes nothing, no member is ever
  // short of the sync point. A barrier would then block all of them for ever.
  const bool has_barrier = options_.synch && !have_synced(std::nullopt);
  for (const Population::SortKey& key : population_.by_progress()) {
    if (has_barrier && key.value >= sync_point_) {
      break;
    }
    if (is_waiting(view.status(key.trial)) && view.can_start(key.trial)) {
      return {key.trial};
    }
  }
  return {};
}

Map PopulationScheduler::save_state() const {
  NumberWriter writer;
  writer.write(stats_.checkpoints, stats_.perturbations, sync_point_, latest_interval_end_,
               furthest_ended_);
  return {{"rng", rng_.state()},
          {"numbers", writer.packed()},
          {"population", population_.save()},
          {"warnings", warnings_},
          {"model", save_model()}};
}

void PopulationScheduler::load_state(const Map& state) {
  rng_ = Rng(static_cast<std::uint64_t>(state["rng"].as_int()));
  NumberReader reader(state["numbers"]);
  stats_ = {reader.integer(), reader.integer()};
  sync_point_ = reader.number();
  latest_interval_end_ = reader.number();
  furthest_ended_ = reader.number();
  population_ = Population::load(state["population"]);
  warnings_ = state["warnings"].as_list();
  load_model(state["model"]);
}

}  // namespace tunewright
