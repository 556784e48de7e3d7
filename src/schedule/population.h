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
    std::int64_t order = 0;        // in which members were added; breaks ties of score
    std::int64_t queue_order = 0;  // breaks ties of progress
    std::string tag;               // before any perturbation
    std::optional<double> score;
    double progress = 0;
    double interval_start = 0;          // of the current perturbation interval
    std::optional<std::int64_t> offer;  // the iteration of the checkpoint that others may copy
  };

  struct SortKey {
    double value;
    std::int64_t order;
    TrialId trial;

    auto operator<=>(const SortKey&) const = default;
  };

  // The bottom and top quantiles, as ranks among the members with a score. Rank 0 is the worst.
  struct Quantiles {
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
  // Puts the trial behind the members of equal progress, now and later.
  void defer(TrialId trial);
  void set_interval_start(TrialId trial, double interval_start) {
    members_.at(trial).interval_start = interval_start;
  }
  void set_offer(TrialId trial, std::optional<std::int64_t> offer) {
    members_.at(trial).offer = offer;
  }

  // NaN ranks lowest and is never in the top.
  [[nodiscard]] Quantiles quantiles(double quantile_fraction) const;
  [[nodiscard]] std::size_t rank_of(TrialId trial) const;
  [[nodiscard]] TrialId at_rank(std::size_t rank) const;
  [[nodiscard]] const std::set<SortKey>& by_progress() const { return by_progress_; }

  [[nodiscard]] Value save() const;
  static Population load(const Value& state);

 private:
  struct Ranking;

  void insert(Member member);

  std::unordered_map<TrialId, Member> members_;
  std::set<SortKey> by_progress_;
  std::unique_ptr<Ranking> by_score_;
  std::int64_t next_order_ = 0;
};

}  // namespace tunewright
