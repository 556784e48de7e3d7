#include "model/improvement.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/values.h"
#include "model/evidence.h"
#include "model/space/node.h"

namespace tunewright {
namespace {

constexpr std::size_t kFirstLosses = 16;
constexpr std::size_t kLowestLosses = 5;
// Of the way from a typical loss to the best, a smaller share than this is no gain worth having.
constexpr double kNegligibleShare = 0.01;
constexpr double kNoiseDeviations = 1.5;
constexpr std::int64_t kFewestForOutlook = 15;
constexpr std::int64_t kFewestWithoutGain = 25;

void insert_sorted(std::vector<double>& numbers, double number) {
  numbers.insert(std::ranges::upper_bound(numbers, number), number);
}

}  // namespace

void ImprovementTracker::add(double loss) {
  ++trials_;
  if (!std::isfinite(loss)) {
    return;
  }
  if (lowest_.empty() || loss < lowest_.front()) {
    records_.push_back(loss);
    record_trials_.push_back(static_cast<double>(trials_));
  }
  if (first_.size() < kFirstLosses) {
    insert_sorted(first_, loss);
  }
  insert_sorted(lowest_, loss);
  lowest_.resize(std::min(lowest_.size(), kLowestLosses));
}

std::int64_t ImprovementTracker::trials_since_improvement() const {
  if (records_.empty()) {
    return trials_;
  }
  const auto first_as_good =
      std::ranges::lower_bound(records_, records_.back() + margin(), std::greater());
  return trials_ -
         std::llround(record_trials_[static_cast<std::size_t>(first_as_good - records_.begin())]);
}

// Noise scatters the best losses, so their deviation is about what luck alone adds to a record.
// That holds only once they are the best of many: before that, the scatter is the search's own.
double ImprovementTracker::margin() const {
  if (min_delta_ || lowest_.empty()) {
    return min_delta_.value_or(0);
  }
  Moments best;
  std::ranges::for_each(lowest_, [&](double loss) { best.add(loss); });
  const double scatter = first_.size() >= 3 * kLowestLosses
                             ? kNoiseDeviations * std::sqrt(best.squares / (best.count - 1))
                             : 0;
  return std::max(scatter, kNegligibleShare * (first_[first_.size() / 2] - lowest_.front()));
}

bool ImprovementTracker::has_levelled_off() const {
  return !lowest_.empty() &&
         trials_since_improvement() >= std::max(kFewestWithoutGain, trials_ / 2);
}

Map ImprovementTracker::save() const {
  return {{"trials", trials_},
          {"records", pack_numbers(records_)},
          {"record_trials", pack_numbers(record_trials_)},
          {"first", pack_numbers(first_)},
          {"lowest", pack_numbers(lowest_)}};
}

void ImprovementTracker::load(const Map& state) {
  trials_ = state["trials"].as_int();
  records_ = unpack_numbers(state["records"]);
  record_trials_ = unpack_numbers(state["record_trials"]);
  first_ = unpack_numbers(state["first"]);
  lowest_ = unpack_numbers(state["lowest"]);
}

std::string describe_outlook(const ImprovementTracker& tracker, const std::string& metric) {
  const std::int64_t since = tracker.trials_since_improvement();
  if (tracker.trials() < kFewestForOutlook || since == tracker.trials()) {
    return "";
  }
  if (tracker.has_levelled_off()) {
    return fmt::format(
        "More trials are unlikely to help: the last {} of {} improved {} by no more than noise "
        "would ({:.2g}).",
        since, tracker.trials(), metric, tracker.margin());
  }
  if (since == 0) {
    return fmt::format("More trials may help: the latest improved {} by more than noise.", metric);
  }
  return fmt::format(
      "More trials may help: it is only {} trial{} since the first that was as good as the best.",
      since, since == 1 ? "" : "s");
}

bool has_outlook(const Map& definition) {
  const Value* objectives = definition.find("objectives");
  const Value* space = definition.find_flat("source/space");
  const bool changes_configs =
      definition.find_flat("scheduler/perturbation_interval") != nullptr ||
      definition.find_flat("scheduler/based_on/perturbation_interval") != nullptr;
  return objectives != nullptr && objectives->as_list().items.size() == 1 && !changes_configs &&
         !(space != nullptr && Space::from_description(*space).node().has_grid);
}

}  // namespace tunewright
