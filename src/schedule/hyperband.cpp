#include "schedule/hyperband.h"

#include <algorithm>
#include <cmath>

#include "schedule/checks.h"

namespace tunewright {
namespace {

constexpr double kMaxTypes = 1'000;

std::vector<std::int64_t> types_of(const BandShape& shape, bool for_bohb) {
  const OptionCheck check(for_bohb ? "HyperBandForBOHB" : "HyperBandScheduler");
  check(shape.max_t >= 1 && std::isfinite(shape.max_t), "max_t", "at least 1 and finite",
        shape.max_t);
  check(shape.eta > 1 && std::isfinite(shape.eta), "reduction_factor", "greater than 1", shape.eta);
  check(shape.type_count() <= kMaxTypes, "reduction_factor",
        "large enough to give at most 1000 brackets a band", shape.eta);
  return shape.types(for_bohb);
}

std::optional<TrialId> first_startable_member(const TrialView& view, const Bracket& bracket) {
  for (const Bracket::Member& member : bracket.members()) {
    if (view.status(member.trial) == Status::kPending && view.can_start(member.trial)) {
      return member.trial;
    }
  }
  return std::nullopt;
}

}  // namespace

void HyperBand::Options::read(OptionReader& reader) {
  scoring.read(reader);
  reader.read("max_t", max_t);
  reader.read("reduction_factor", reduction_factor);
  reader.read("stop_last_trials", stop_last_trials);
}

HyperBand::HyperBand(Options options)
    : ScoringScheduler(options.for_bohb ? "hb_bohb" : "hyperband", options.scoring),
      options_(std::move(options)),
      shape_{options_.max_t, options_.reduction_factor, options_.stop_last_trials},
      types_(types_of(shape_, options_.for_bohb)) {}

Map HyperBand::state_options() const {
  return {{"max_t", options_.max_t},
          {"reduction_factor", options_.reduction_factor},
          {"stop_last_trials", options_.stop_last_trials}};
}

void HyperBand::reset(std::uint64_t /*seed*/) {
  brackets_.clear();
  bracket_of_.clear();
  num_opened_ = 0;
  num_stopped_ = 0;
  free_seats_ = 0;
  is_filled_lazily_ = false;
}

std::int64_t HyperBand::band_of(std::int64_t bracket) const { return bracket / std::ssize(types_); }

Effects HyperBand::on_add(const TrialView& view, TrialId trial) {
  require_objective();
  Effects effects = remove_trial(view, trial);
  auto newest = brackets_.find(num_opened_ - 1);
  is_filled_lazily_ |= view.expects_trials();
  if (newest != brackets_.end() && !is_filled_lazily_) {
    free_seats_ = newest->second.capacity() - std::ssize(newest->second.members());
  }
  if (newest == brackets_.end() || free_seats_ <= 0) {
    const std::int64_t type = types_[static_cast<std::size_t>(num_opened_) % types_.size()];
    newest = brackets_.try_emplace(num_opened_++, shape_, type).first;
    free_seats_ = newest->second.capacity();
  }
  --free_seats_;
  newest->second.add(trial);
  bracket_of_[trial] = newest->first;
  return effects;
}

void HyperBand::advance_bracket(const TrialView& view, std::int64_t number,
                                std::optional<TrialId> reporter, Effects& effects, bool may_wait) {
  Bracket& bracket = brackets_.at(number);
  const bool is_newest = number == num_opened_ - 1;
  // A slow searcher must not make a bracket cut before its other members have joined.
  const bool waits = may_wait && is_newest && free_seats_ > 0 && view.expects_trials();
  while (!waits && bracket.is_ready()) {
    const bool is_cut = bracket.cuts_left() > 0;
    for (const TrialId dropped : bracket.advance()) {
      bracket_of_.erase(dropped);
      num_stopped_ += is_cut ? 1 : 0;
      if (dropped != reporter) {
        effects.emplace_back(effect::Stop{dropped});
      }
    }
    if (is_newest) {
      free_seats_ =
          std::min<std::int64_t>(free_seats_, bracket.capacity() - std::ssize(bracket.members()));
    }
  }
  for (const Bracket::Member& member : bracket.members()) {
    if (!bracket.is_at_milestone(member.time) && member.trial != reporter &&
        view.status(member.trial) == Status::kPaused) {
      effects.emplace_back(effect::Release{member.trial});
      if (options_.for_bohb) {
        effects.emplace_back(effect::TellSearcher{member.trial, false});
      }
    }
  }
  if (!waits && bracket.members().empty()) {
    brackets_.erase(number);
  }
}

Decision HyperBand::decide(const TrialView& view, TrialId trial, const TimedScore& scored,
                           Effects& effects) {
  const std::int64_t number = bracket_of_.at(trial);
  Bracket& bracket = brackets_.at(number);
  bracket.update({trial, scored.time, scored.score});
  if (!bracket.is_at_milestone(scored.time)) {
    return Decision::kContinue;
  }
  if (options_.for_bohb && !bracket.is_full()) {
    return Decision::kPause;
  }
  advance_bracket(view, number, trial, effects);
  if (!bracket_of_.contains(trial)) {
    return Decision::kStop;
  }
  return bracket.is_at_milestone(scored.time) ? Decision::kPause : Decision::kContinue;
}

Verdict HyperBand::on_result(const TrialView& view, TrialId trial, const Map& result) {
  const std::optional<TimedScore> scored = read(result);
  const auto entry = bracket_of_.find(trial);
  const bool counts = scored && entry != bracket_of_.end();
  Verdict verdict;
  if (options_.for_bohb) {
    Fidelity fidelity;
    if (counts && brackets_.at(entry->second).is_at_milestone(scored->time)) {
      fidelity.budget = brackets_.at(entry->second).milestone();
    }
    verdict.effects.emplace_back(effect::SetFidelity{fidelity});
  }
  if (counts) {
    verdict.decision = decide(view, trial, *scored, verdict.effects);
  }
  if (options_.for_bohb && verdict.decision == Decision::kPause) {
    verdict.effects.emplace_back(effect::TellSearcher{trial, true});
  }
  return verdict;
}

Effects HyperBand::remove_trial(const TrialView& view, TrialId trial) {
  Effects effects;
  if (const auto entry = bracket_of_.extract(trial)) {
    brackets_.at(entry.mapped()).remove(trial);
    advance_bracket(view, entry.mapped(), std::nullopt, effects);
  }
  return effects;
}

Effects HyperBand::on_complete(const TrialView& view, TrialId trial, const Map& /*result*/) {
  return remove_trial(view, trial);
}

Effects HyperBand::on_error(const TrialView& view, TrialId trial) {
  return remove_trial(view, trial);
}

Effects HyperBand::on_remove(const TrialView& view, TrialId trial) {
  return remove_trial(view, trial);
}

// Trials join only the newest bracket, so the earliest startable trial lies in the oldest band with
// anything to start, and is the first of its bracket. Only the rest of that band can outrank it.
TrialId HyperBand::least_advanced(const TrialView& view, TrialId earliest) const {
  const auto entry = bracket_of_.find(earliest);
  if (entry == bracket_of_.end()) {
    return earliest;
  }
  TrialId chosen = earliest;
  auto rival = brackets_.find(entry->second);
  double least = rival->second.progress();
  for (++rival; rival != brackets_.end() && band_of(rival->first) == band_of(entry->second);
       ++rival) {
    if (rival->second.progress() < least) {
      if (const std::optional<TrialId> member = first_startable_member(view, rival->second)) {
        chosen = *member;
        least = rival->second.progress();
      }
    }
  }
  return chosen;
}

// Ends the deadlock in which every live trial is paused: advances part-filled brackets, and
// releases members that a wrapping scheduler has paused.
Choice HyperBand::release_paused(const TrialView& view) {
  Choice choice;
  bool has_released = false;
  for (auto next = brackets_.begin(); next != brackets_.end() && !has_released;) {
    const std::size_t first_new = choice.effects.size();
    advance_bracket(view, (next++)->first, std::nullopt, choice.effects, false);
    for (std::size_t i = first_new; i < choice.effects.size(); ++i) {
      if (const auto* release = std::get_if<effect::Release>(&choice.effects[i])) {
        has_released = true;
        if (!choice.trial && view.can_start(release->trial)) {
          choice.trial = release->trial;
        }
      }
    }
  }
  return choice;
}

Choice HyperBand::choose(const TrialView& view) {
  if (view.count(Status::kPending) == 0 && view.count(Status::kRunning) == 0) {
    return release_paused(view);
  }
  const std::optional<TrialId> earliest = view.first_startable(Status::kPending);
  if (!earliest || options_.for_bohb) {
    return {earliest};
  }
  return {least_advanced(view, *earliest)};
}

Map HyperBand::save_state() const {
  NumberWriter writer;
  writer.write(num_opened_, num_stopped_);
  for (const auto& [number, bracket] : brackets_) {
    writer.write(number);
    bracket.save(writer);
  }
  return {{"numbers", writer.packed()}, {"free_seats", free_seats_}, {"lazy", is_filled_lazily_}};
}

void HyperBand::load_state(const Map& state) {
  NumberReader reader(state["numbers"]);
  num_opened_ = reader.integer();
  num_stopped_ = reader.integer();
  while (!reader.done()) {
    const std::int64_t number = reader.integer();
    const Bracket& bracket = brackets_.emplace(number, Bracket::load(shape_, reader)).first->second;
    for (const Bracket::Member& member : bracket.members()) {
      bracket_of_[member.trial] = number;
    }
    free_seats_ = bracket.capacity() - std::ssize(bracket.members());
  }
  // Version 0.1 did not save this, and the newest bracket's empty places then stand in.
  if (const Value* saved = state.find("free_seats")) {
    free_seats_ = saved->as_int();
    is_filled_lazily_ = state["lazy"].as_bool();
  }
}

}  // namespace tunewright
