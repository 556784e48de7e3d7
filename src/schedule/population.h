#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "tunewright/trial.h"
#include "tunewright/value.h"

namespace tunewright {

// The live trials of population based training, in order of score and of progress. Each operation
// takes O(log n), since a run may keep thousands of members paused.
class Population {
 public:
  struct Member {
    TrialId trial = 0;
    std::int64_t order = 0;  // of adding; breaks ties of score
    std::int64_t turn = 0;   // breaks ties of progress
    std::string tag;         // the original one
    std::optional<double> score;
    double progress = 0;
    double mark = 0;                    // when its present interval began
    std::optional<std::int64_t> offer;  // the iteration of the checkpoint that others may copy
  };

  struct Place {
    double value;
    std::int64_t order;
    TrialId trial;

    auto operator<=>(const Place&) const = default;
  };

  // Ranks count the members that have a score, from the worst.
  struct Groups {
    std::size_t bottom_end;
    std::size_t top_begin;
    std::size_t end;
  };

  Population();
  Population(Population&&) noexcept;
  Population& operator=(Population&&) noexcept;
  ~Population();

  // Replaces an earlier member for the trial.
  void add(TrialId trial, std::string tag);
  void remove(TrialId trial);
  [[nodiscard]] const Member* find(TrialId trial) const;
  [[nodiscard]] const Member& at(TrialId trial) const { return members_.at(trial); }

  void set_score(TrialId trial, double score);
  void set_progress(TrialId trial, double progress);
  // Puts it behind the members of equal progress, now and later.
  void defer(TrialId trial);
  void set_mark(TrialId trial, double mark) { members_.at(trial).mark = mark; }
  void set_offer(TrialId trial, std::optional<std::int64_t> offer) {
    members_.at(trial).offer = offer;
  }

  // NaN ranks lowest and is never in the top.
  [[nodiscard]] Groups groups(double quantile_fraction) const;
  [[nodiscard]] std::size_t rank_of(TrialId trial) const;
  [[nodiscard]] TrialId at_rank(std::size_t rank) const;
  [[nodiscard]] const std::set<Place>& by_progress() const { return by_progress_; }

  [[nodiscard]] Value save() const;
  static Population load(const Value& state);

 private:
  struct Ranking;

  void insert(Member member);

  std::unordered_map<TrialId, Member> members_;
  std::set<Place> by_progress_;
  std::unique_ptr<Ranking> by_score_;
  std::int64_t next_order_ = 0;
};

}  // namespace tunewright
