#include "engine/experiment_state.h"

#include <fmt/format.h>

#include <stdexcept>

namespace tunewright {
namespace {

bool is_allowed(const TrialState& from, const TrialState& to) {
  if (from.phase == Phase::kIdle && !is_live(from.status)) {
    return false;
  }
  switch (to.status) {
    case Status::kRunning:
      return to.phase != Phase::kIdle && is_live(from.status);
    case Status::kPaused:
      return is_live(from.status);
    default:
      return true;
  }
}

}  // namespace

void ExperimentState::record(TrialId trial, decltype(Fact::what) what) {
  const Fact& fact = step_.facts.emplace_back(Fact{trial, now_, std::move(what)});
  const auto* saved = std::get_if<fact::Saved>(&fact.what);
  const bool changes_usage = saved != nullptr || std::holds_alternative<fact::Moved>(fact.what);
  if (changes_usage) {
    release(table_.at(trial));
  }
  table_.apply(fact);
  if (changes_usage || std::holds_alternative<fact::Created>(fact.what)) {
    acquire(table_.at(trial));
  }
  if (saved != nullptr) {
    ledger_.add(saved->checkpoint, saved->score);
  }
}

void ExperimentState::move_to(TrialId trial, TrialState next) {
  const TrialState& current = state(trial);
  next.is_held = next.is_held && is_live(next.status);
  if (next == current) {
    return;
  }
  if (!is_allowed(current, next)) {
    throw std::logic_error(fmt::format("trial {} cannot go from {} to {}", trial,
                                       to_string(current.status), to_string(next.status)));
  }
  const bool finishes = !is_live(next.status) && next.phase == Phase::kIdle;
  if (finishes) {
    next.offer.reset();
    next.resume = ledger_.newest_kept(trial);
  }
  record(trial, fact::Moved{std::move(next)});
  if (finishes) {
    ledger_.retire(trial);
    announce(TrialEvent::Kind::kFinished, trial);
  }
}

void ExperimentState::acquire(const Trial& trial) {
  if (trial.is_finished()) {
    return;
  }
  if (trial.state.phase != Phase::kIdle) {
    pool_.take(trial.state.placement);
  }
  for (const auto* checkpoint : {&trial.state.resume, &trial.state.offer}) {
    if (*checkpoint) {
      ledger_.use((*checkpoint)->key, trial.number);
    }
  }
}

void ExperimentState::release(const Trial& trial) {
  if (trial.state.phase != Phase::kIdle) {
    pool_.give_back(trial.state.placement);
  }
  for (const auto* checkpoint : {&trial.state.resume, &trial.state.offer}) {
    if (*checkpoint) {
      ledger_.release((*checkpoint)->key, trial.number);
    }
  }
}

void ExperimentState::reacquire_all() {
  for (const TrialId trial : table_.unfinished()) {
    acquire(table_.at(trial));
  }
}

void ExperimentState::command(TrialId trial, decltype(Command::what) what) {
  step_.commands.push_back({trial, std::move(what)});
}

void ExperimentState::warn(const std::string& message) {
  if (warned_.insert(message).second) {
    step_.warnings.push_back(message);
  }
}

void ExperimentState::collect_garbage() {
  for (fact::Discarded& discarded : ledger_.collect()) {
    const TrialId owner = discarded.key.owner;
    record(owner, std::move(discarded));
  }
}

}  // namespace tunewright
