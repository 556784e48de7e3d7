#include "schedule/bracket.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tunewright {
namespace {

// Undoes rounding errors, which would otherwise make floor(729 / 3^6) zero.
double snap(double value) {
  const double whole = std::round(value);
  return std::abs(value - whole) <= 1e-9 * std::abs(whole) ? whole : value;
}

double floor_of(double value) { return std::floor(snap(value)); }

std::int64_t ceil_of(double value) {
  return static_cast<std::int64_t>(std::min(std::ceil(snap(value)), 0x1p53));
}

}  // namespace

double BandShape::type_count() const {
  const double halves = snap(2 * std::log(max_t) / std::log(eta));
  return std::nearbyint(halves / 2) + 1;
}

double BandShape::first_milestone(std::int64_t type) const {
  return floor_of(max_t / std::pow(eta, type));
}

std::vector<std::int64_t> BandShape::types(bool largest_first) const {
  std::vector<std::int64_t> all;
  for (std::int64_t type = 0; type < static_cast<std::int64_t>(type_count()); ++type) {
    if (first_milestone(type) > 0) {
      all.push_back(type);
    }
  }
  if (largest_first) {
    std::ranges::reverse(all);
  }
  return all;
}

Bracket::Bracket(const BandShape& shape, std::int64_t type)
    : shape_(shape),
      type_(type),
      capacity_(
          ceil_of(shape.type_count() * std::pow(shape.eta, type) / static_cast<double>(type + 1))),
      milestone_(shape.first_milestone(type)),
      cuts_left_(type),
      planned_(planned_work()) {}

double Bracket::planned_work() const {
  double work = 0;
  auto trials = static_cast<double>(capacity_);
  double time = milestone_;
  for (std::int64_t stage = 0; stage <= type_; ++stage) {
    work += trials * time;
    trials = static_cast<double>(ceil_of(trials / shape_.eta));
    time = floor_of(std::min(time * shape_.eta, shape_.max_t - milestone_));
  }
  return work;
}

bool Bracket::is_full() const { return static_cast<std::int64_t>(members_.size()) >= capacity_; }

double Bracket::progress() const { return std::fmin(1.0, done_ / planned_); }

bool Bracket::is_at_milestone(double time) const {
  return time >= milestone_ && (cuts_left_ > 0 || shape_.stop_last_trials);
}

bool Bracket::is_ready() const {
  // Checked from the back, because the newest member is the likeliest to be still training.
  return !members_.empty() &&
         std::all_of(members_.rbegin(), members_.rend(),
                     [this](const Member& member) { return is_at_milestone(member.time); });
}

void Bracket::update(const Member& latest) {
  Member& member = *std::ranges::find(members_, latest.trial, &Member::trial);
  done_ += latest.time - member.time;
  member = latest;
}

void Bracket::remove(TrialId trial) {
  members_.erase(std::ranges::find(members_, trial, &Member::trial));
}

std::vector<TrialId> Bracket::keep_best(std::size_t count) {
  // Best first. Of equal scores, the member that was added later comes first.
  std::vector<std::size_t> order(members_.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::stable_sort(order.begin(), order.end(), [this](std::size_t a, std::size_t b) {
    return is_better(members_[a].score, members_[b].score);
  });
  std::vector<bool> is_kept(members_.size());
  for (std::size_t place = 0; place < std::min(count, order.size()); ++place) {
    is_kept[order[place]] = true;
  }
  std::vector<Member> kept;
  std::vector<TrialId> dropped;
  for (std::size_t i = 0; i < members_.size(); ++i) {
    if (is_kept[i]) {
      kept.push_back(members_[i]);
    } else {
      dropped.push_back(members_[i].trial);
    }
  }
  members_ = std::move(kept);
  return dropped;
}

std::vector<TrialId> Bracket::advance() {
  if (cuts_left_ == 0) {
    return keep_best(0);
  }
  --cuts_left_;
  capacity_ = ceil_of(static_cast<double>(capacity_) / shape_.eta);
  milestone_ = floor_of(std::min(milestone_ * shape_.eta, shape_.max_t));
  return keep_best(static_cast<std::size_t>(capacity_));
}

void Bracket::save(NumberWriter& writer) const {
  writer.write(type_, capacity_, milestone_, cuts_left_, done_, members_.size());
  for (const Member& member : members_) {
    writer.write(member.trial, member.time, member.score);
  }
}

Bracket Bracket::load(const BandShape& shape, NumberReader& reader) {
  Bracket bracket(shape, reader.integer());
  bracket.capacity_ = reader.integer();
  bracket.milestone_ = reader.number();
  bracket.cuts_left_ = reader.integer();
  bracket.done_ = reader.number();
  for (std::int64_t left = reader.integer(); left > 0; --left) {
    bracket.members_.push_back({reader.integer(), reader.number(), reader.number()});
  }
  return bracket;
}

}  // namespace tunewright
