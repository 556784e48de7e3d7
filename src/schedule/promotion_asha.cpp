#include "schedule/promotion_asha.h"

#include <algorithm>
#include <cmath>

#include "schedule/asha.h"

namespace tunewright {

void PromotionAsha::Options::read(OptionReader& reader) {
  scoring.read(reader);
  reader.read("max_t", max_t);
  reader.read("grace_period", grace_period);
  reader.read("reduction_factor", reduction_factor);
}

PromotionAsha::PromotionAsha(Options options)
    : ScoringScheduler("promotion_asha", options.scoring),
      options_(std::move(options)),
      milestones_(Asha({.max_t = options_.max_t,
                        .grace_period = options_.grace_period,
                        .reduction_factor = options_.reduction_factor})
                      .milestones()) {
  std::erase_if(milestones_, [&](double time) { return time >= options_.max_t; });
  reset(0);
}

void PromotionAsha::reset(std::uint64_t /*seed*/) {
  rungs_.assign(milestones_.size(), {RunningQuantile(options_.reduction_factor)});
  places_.clear();
}

void PromotionAsha::seat(TrialId trial, Place place) {
  forget(trial);
  places_.emplace(trial, place);
  rungs_.at(place.rung).members.emplace(-place.score, trial);
}

void PromotionAsha::forget(TrialId trial) {
  if (const auto seated = places_.extract(trial)) {
    rungs_[seated.mapped().rung].members.erase({-seated.mapped().score, trial});
  }
}

bool PromotionAsha::is_promotable(Place place, bool is_lenient) const {
  const Rung& rung = rungs_[place.rung];
  return (is_lenient || rung.count >= options_.reduction_factor) &&
         place.score >= rung.cutoff.value();
}

Verdict PromotionAsha::on_result(const TrialView& view, TrialId trial, const Map& result) {
  const std::optional<TimedScore> scored = read(result);
  if (!scored) {
    return {};
  }
  const auto passed = static_cast<std::size_t>(
      std::ranges::upper_bound(milestones_, scored->time * (1 + 1e-9)) - milestones_.begin());
  const auto seated = places_.find(trial);
  const bool arrives = passed > (seated == places_.end() ? 0 : seated->second.rung + 1);
  if (scored->time >= options_.max_t || (arrives && std::isnan(scored->score))) {
    return {Decision::kStop};
  }
  if (arrives) {
    seat(trial, {passed - 1, scored->score});
    rungs_[passed - 1].cutoff.add(scored->score);
    ++rungs_[passed - 1].count;
  }
  const CheckpointAge age = checkpoint_age(view, trial, result);
  const bool is_lenient = age == CheckpointAge::kNone || !view.expects_trials();
  if (!arrives || is_promotable(places_.at(trial), is_lenient)) {
    return {};
  }
  return {age == CheckpointAge::kNone ? Decision::kStop : Decision::kPause};
}

Effects PromotionAsha::on_complete(const TrialView& view, TrialId trial, const Map& /*result*/) {
  return on_remove(view, trial);
}

Effects PromotionAsha::on_error(const TrialView& view, TrialId trial) {
  return on_remove(view, trial);
}

Effects PromotionAsha::on_remove(const TrialView& /*view*/, TrialId trial) {
  forget(trial);
  return {};
}

Choice PromotionAsha::choose(const TrialView& view) {
  if (const std::optional<TrialId> pending = view.first_startable(Status::kPending)) {
    return {pending};
  }
  bool is_any_due = false;
  for (std::size_t rung = rungs_.size(); rung-- > 0;) {
    for (const auto& [loss, trial] : rungs_[rung].members) {
      if (!is_promotable({rung, -loss}, !view.expects_trials())) {
        break;
      }
      if (view.status(trial) == Status::kPaused) {
        if (view.can_start(trial)) {
          return {trial};
        }
        is_any_due = true;
      }
    }
  }
  return is_any_due || !is_winding_up(view) ? Choice() : stop_paused(view, sorted_trials(places_));
}

Map PromotionAsha::state_options() const {
  return {{"max_t", options_.max_t},
          {"grace_period", options_.grace_period},
          {"reduction_factor", options_.reduction_factor}};
}

Map PromotionAsha::save_state() const {
  NumberWriter writer;
  for (const Rung& rung : rungs_) {
    rung.cutoff.save(writer);
    writer.write(rung.count);
  }
  for (const TrialId trial : sorted_trials(places_)) {
    writer.write(trial, places_.at(trial).rung, places_.at(trial).score);
  }
  return {{"numbers", writer.packed()}};
}

void PromotionAsha::load_state(const Map& state) {
  NumberReader reader(state["numbers"]);
  for (Rung& rung : rungs_) {
    rung.cutoff.load(reader);
    rung.count = reader.number();
  }
  while (!reader.done()) {
    const TrialId trial = reader.integer();
    seat(trial, {static_cast<std::size_t>(reader.integer()), reader.number()});
  }
}

}  // namespace tunewright
