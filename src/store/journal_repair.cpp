#include "store/journal_repair.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/json.h"
#include "base/values.h"
#include "model/record_codec.h"
#include "model/trial_id.h"
#include "store/checkpoint_checksums.h"
#include "store/result_file.h"
#include "store/trial_repair.h"

namespace tunewright {
namespace {

// Format 1 has no checksum to keep a damaged number from exhausting memory.
constexpr TrialId kMaxLostTrials = 100'000;

std::string list_trials(const std::vector<TrialId>& numbers) {
  constexpr std::size_t kMaxListed = 20;
  const auto listed = std::span(numbers).first(std::min(numbers.size(), kMaxListed));
  const std::size_t more = numbers.size() - listed.size();
  return fmt::format("{}{}", fmt::join(listed, ", "),
                     more == 0 ? "" : fmt::format(" and {} more", more));
}

// In a space's description, a map with the key "$" is a domain.
bool is_searched(const Value& space, std::string_view flat_key) {
  for (const Value* node = &space; node != nullptr && node->is_map();) {
    if (node->as_map().contains("$")) {
      return true;
    }
    const std::string_view key = flat_key.substr(0, flat_key.find('/'));
    node = node->as_map().find(key);
    flat_key.remove_prefix(std::min(key.size() + 1, flat_key.size()));
  }
  return false;
}

class JournalRepair {
 public:
  JournalRepair(ScannedRows rows, std::filesystem::path experiment)
      : definition_(std::move(rows.definition)), experiment_(std::move(experiment)) {
    const TrialId bound = std::ssize(rows.facts) + kMaxLostTrials;
    for (ScannedFact& scanned : rows.facts) {
      if (scanned.fact.trial == kNoTrial) {
        facts_.push_back(std::move(scanned));
      } else if (scanned.fact.trial >= 0 && scanned.fact.trial < bound) {
        remains_of(scanned.fact.trial).facts.push_back(std::move(scanned));
      }
    }
    for (auto& [number, tracked] : rows.finished) {
      if (number >= 0 && number < bound) {
        remains_of(number).finished = std::move(tracked);
      }
    }
    plan_from_files();
    repair_trials();
    drop_damaged_checkpoints();
    conclude();
  }

  RepairedJournal repaired;

 private:
  TrialRemains& remains_of(TrialId number) {
    while (std::ssize(trials_) <= number) {
      trials_.push_back({.number = std::ssize(trials_)});
    }
    return trials_[number];
  }

  void plan_from_files() {
    const auto run_id = static_cast<std::uint64_t>(definition_["run_id"].as_int());
    const Value* described = definition_.find_flat("source/space");
    const Value space = described != nullptr ? *described : Value();
    const bool is_plain_json = parse_json(to_json(space)) == space;
    const auto directories = find_trial_directories(experiment_, subdirectories_of(experiment_),
                                                    run_id, 0, std::ssize(trials_));
    for (const auto& [number, directory] : directories) {
      TrialRemains& remains = remains_of(number);
      TrialPlan& plan = remains.plan_from_files;
      plan = {.id = directory.trial_id,
              .name = to_text(definition_["trainable"]) + '_' + directory.trial_id,
              .directory = directory.name,
              .tag = std::to_string(number),
              .config = directory.config,
              .resources = {.cpu = 1}};
      for_each_flat(plan.config, [&](std::string_view key, const Value& value) {
        if (is_searched(space, key)) {
          plan.varied.set(key, value);
        }
      });
      if (const Value& resources = definition_["resources"]; resources.is_map()) {
        from_map(resources.as_map(), plan.resources = {});
      }
      remains.can_run_from_files = is_plain_json;
    }
    for (TrialRemains& remains : trials_) {
      if (TrialPlan& plan = remains.plan_from_files; plan.id.empty()) {
        plan.name = plan.id = make_trial_id(run_id, remains.number, false);
      }
    }
  }

  void repair_trials() {
    std::vector<TrialId> changed;
    std::vector<TrialId> lost;
    std::int64_t results = 0;
    Sequence created_at = 0;
    for (TrialRemains& remains : trials_) {
      const TrialId number = remains.number;
      RepairedTrial trial = repair_trial(std::move(remains), experiment_, created_at);
      created_at = trial.facts.front().sequence;
      if (trial.is_changed) {
        (trial.is_lost ? lost : changed).push_back(number);
      }
      results += trial.results_from_files;
      std::ranges::move(trial.facts, std::back_inserter(facts_));
    }
    std::ranges::stable_sort(facts_, {}, &ScannedFact::sequence);
    if (!changed.empty()) {
      repaired.notes.push_back(
          fmt::format("Repaired trials: {}. Results taken from result.json, which has no "
                      "checksum: {}.",
                      list_trials(changed), results));
    }
    if (!lost.empty()) {
      repaired.notes.push_back(
          fmt::format("Lost trials, kept as empty ones: {}.", list_trials(lost)));
    }
  }

  void drop_damaged_checkpoints() {
    std::map<CheckpointKey, const ScannedFact*> saves;
    for (const ScannedFact& scanned : facts_) {
      if (const auto* saved = std::get_if<fact::Saved>(&scanned.fact.what)) {
        saves[saved->checkpoint.key] = &scanned;
      } else if (const auto* discarded = std::get_if<fact::Discarded>(&scanned.fact.what)) {
        saves.erase(discarded->key);
      }
    }
    for (const auto& [key, scanned] : saves) {
      const CheckpointRef& checkpoint = std::get<fact::Saved>(scanned->fact.what).checkpoint;
      const std::string damage = find_checkpoint_damage(experiment_, checkpoint, scanned->listing);
      if (damage.empty()) {
        latest_checkpoints_[key.owner] = checkpoint;
        continue;
      }
      dropped_.insert(key);
      repaired.damaged_checkpoints.push_back(checkpoint.path);
      repaired.notes.push_back(
          fmt::format("Left out the checkpoint {}: {}.", checkpoint.path, damage));
    }
  }

  // Unfinished trials go on from checkpoints that are left.
  void conclude() {
    std::vector<Trial> trials(trials_.size());
    double time = 0;
    for (ScannedFact& scanned : facts_) {
      Fact& fact = repaired.facts.emplace_back(std::move(scanned.fact));
      fact.time = time = std::max(time, fact.time);
      if (fact.trial != kNoTrial) {
        apply(trials[fact.trial], fact);
      }
    }
    for (const CheckpointKey& key : dropped_) {
      repaired.facts.push_back({key.owner, time, fact::Discarded{key}});
    }
    std::vector<TrialId> unfinished;
    for (const Trial& trial : trials) {
      if (trial.is_finished()) {
        continue;
      }
      unfinished.push_back(trial.number);
      TrialState state = trial.state;
      if (state.offer && dropped_.contains(state.offer->key)) {
        state.offer.reset();
      }
      if (state.resume && dropped_.contains(state.resume->key)) {
        state.resume = latest_checkpoints_[trial.number];
      }
      if (state != trial.state) {
        repaired.facts.push_back({trial.number, time, fact::Moved{std::move(state)}});
      }
    }
    if (!unfinished.empty()) {
      repaired.notes.push_back(fmt::format(
          "Trials with no recorded end, which a resume runs on: {}.", list_trials(unfinished)));
    }
  }

  Map definition_;
  std::filesystem::path experiment_;
  std::vector<TrialRemains> trials_;  // by number
  std::vector<ScannedFact> facts_;
  std::set<CheckpointKey> dropped_;
  std::map<TrialId, std::optional<CheckpointRef>> latest_checkpoints_;  // that are intact
};

}  // namespace

RepairedJournal repair_journal(ScannedRows rows, const std::filesystem::path& experiment) {
  return JournalRepair(std::move(rows), experiment).repaired;
}

}  // namespace tunewright
