#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "schedule/state.h"

namespace tunewright {

// The numbers from which the sizes and milestones of HyperBand's brackets follow.
struct BandShape {
  double max_t = 81;
  double eta = 3;
  bool stop_last_trials = true;

  // How many types of bracket a band has. A bracket of type s makes s cuts.
  [[nodiscard]] double type_count() const;
  // 0 if the milestone would lie below 1; such a type is skipped.
  [[nodiscard]] double first_milestone(std::int64_t type) const;
  // The types of a band's brackets, in opening order.
  [[nodiscard]] std::vector<std::int64_t> types(bool largest_first) const;
};

// One round of successive halving: its members run to a milestone, and the best go on to the next.
class Bracket {
 public:
  struct Member {
    TrialId trial = 0;
    double time = 0;
    double score = std::numeric_limits<double>::quiet_NaN();
  };

  Bracket(const BandShape& shape, std::int64_t type);

  [[nodiscard]] std::int64_t capacity() const { return capacity_; }
  [[nodiscard]] double milestone() const { return milestone_; }
  [[nodiscard]] std::int64_t cuts_left() const { return cuts_left_; }
  [[nodiscard]] std::span<const Member> members() const { return members_; }  // in add order
  [[nodiscard]] bool is_full() const;
  // The share of the bracket's planned work that is done.
  [[nodiscard]] double progress() const;
  [[nodiscard]] bool is_at_milestone(double time) const;
  // Whether the bracket has members, and all of them are at the milestone.
  [[nodiscard]] bool is_ready() const;

  void add(TrialId trial) { members_.push_back({trial}); }
  void update(const Member& latest);
  void remove(TrialId trial);
  // Makes the next cut; after the last cut, drops every member. Returns the dropped trials.
  std::vector<TrialId> advance();

  void save(NumberWriter& writer) const;
  static Bracket load(const BandShape& shape, NumberReader& reader);

 private:
  [[nodiscard]] double planned_work() const;
  std::vector<TrialId> keep_best(std::size_t count);

  BandShape shape_;
  std::int64_t type_;
  std::int64_t capacity_;
  double milestone_;
  std::int64_t cuts_left_;
  double planned_;
  double done_ = 0;
  std::vector<Member> members_;
};

}  // namespace tunewright
