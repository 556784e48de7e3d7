#include "schedule/curve_board.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "search/numerics/pareto.h"

namespace tunewright {
namespace {

constexpr std::size_t kRungWindow = 128;
// A curve is expected to repeat this share of its latest gain.
constexpr double kMomentum = 0.3;
// The share of a rung that is promoted: the first guess, which counts as so many leaders' places,
// and its bounds.
constexpr double kFirstShare = 0.5;
constexpr double kFirstShareWeight = 2;
constexpr double kLeastShare = 0.3;
constexpr double kGreatestShare = 0.75;
// So many leaders of each of the next two rungs are looked up, and the share is this multiple of
// their mean place. Above 2, it grows where they come from anywhere.
constexpr std::size_t kLaterLeaders = 3;
constexpr double kSharePerPlace = 2.5;
constexpr double kQuotaSlack = 0.3;
// If more than this share of the early leaders turn, so much of the first rung is promoted, and
// after it every trial that still improves.
constexpr double kTurningShare = 0.3;
constexpr double kSlowShare = 0.6;

}  // namespace

std::optional<TrialId> CurveBoard::add(std::size_t rung, Entry entry) {
  rungs_.resize(std::max(rungs_.size(), rung + 1));
  std::deque<Entry>& entries = rungs_[rung];
  // A trial that the user runs again comes by twice.
  std::erase_if(entries, [&](const Entry& each) { return each.trial == entry.trial; });
  entries.push_back(std::move(entry));
  if (entries.size() <= kRungWindow) {
    return std::nullopt;
  }
  const TrialId oldest = entries.front().trial;
  entries.pop_front();
  return oldest;
}

void CurveBoard::see(TrialId trial, double loss) {
  if (loss < best_loss_) {
    best_loss_ = loss;
    best_path_.clear();
    for (const std::deque<Entry>& entries : rungs_) {
      const auto own = std::ranges::find(entries, trial, &Entry::trial);
      best_path_.push_back(own != entries.end() ? own->losses[0] : NAN);
    }
  }
}

// By the losses that the curves promise at the next rung.
std::vector<const CurveBoard::Entry*> CurveBoard::ranked(std::size_t rung) const {
  const std::deque<Entry>& entries = rungs_[rung];
  std::vector<std::vector<double>> promises;
  for (const Entry& entry : entries) {
    std::vector<double>& promise = promises.emplace_back(entry.losses);
    for (std::size_t objective = 0; objective < promise.size(); ++objective) {
      promise[objective] -= kMomentum * entry.gains[objective];
    }
  }
  std::vector<std::size_t> order(entries.size());
  if (!entries.empty() && entries.front().losses.size() > 1) {
    order = crowded_order(std::vector<Losses>(promises.begin(), promises.end()));
  } else {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {},
                      [&](std::size_t index) { return std::pair(promises[index][0], index); });
  }
  std::vector<const Entry*> ranked(order.size());
  std::ranges::transform(order, ranked.begin(), [&](std::size_t index) { return &entries[index]; });
  std::ranges::stable_sort(ranked, {}, &Entry::violation);
  return ranked;
}

// The share follows where the later leaders stood at this rung. If its ranks mean nothing, they
// come from anywhere among the promoted, and the share grows. If they come from the top, it
// shrinks.
double CurveBoard::promoted_share(std::size_t rung, const std::vector<const Entry*>& order) const {
  double weight = kFirstShareWeight;
  double sum = weight * kFirstShare;
  for (std::size_t later = rung + 1; later < std::min(rungs_.size(), rung + 3); ++later) {
    const std::vector<const Entry*> leaders = ranked(later);
    for (std::size_t place = 0; place < std::min(kLaterLeaders, leaders.size() / 2); ++place) {
      const auto found = std::ranges::find(order, leaders[place]->trial, &Entry::trial);
      if (found != order.end()) {
        sum += kSharePerPlace * (static_cast<double>(found - order.begin()) + 0.5) /
               static_cast<double>(order.size());
        ++weight;
      }
    }
  }
  return std::clamp(sum / weight, kLeastShare, kGreatestShare);
}

// The most that the better trials have gained after this rung. Nothing if few have gone further.
std::optional<double> CurveBoard::hopeful_gain(std::size_t rung) const {
  std::unordered_map<TrialId, double> here;
  for (const Entry& entry : rungs_[rung]) {
    here.emplace(entry.trial, entry.losses[0]);
  }
  if (rung + 1 >= rungs_.size() || rungs_[rung + 1].size() < 2) {
    return std::nullopt;
  }
  double most = rung < best_path_.size() ? std::fmax(best_path_[rung] - best_loss_, 0) : 0;
  for (std::size_t later = rung + 1; later < rungs_.size(); ++later) {
    for (const Entry& entry : rungs_[later]) {
      if (const auto found = here.find(entry.trial); found != here.end()) {
        most = std::max(most, found->second - entry.losses[0]);
      }
    }
  }
  return most;
}

// Whether many of the first rung's leaders have turned upwards by the third. Their lead then came
// from overfitting sooner, and slower learners may end lower.
bool CurveBoard::do_early_leaders_turn() const {
  if (rungs_.size() < 3) {
    return false;
  }
  const std::vector<const Entry*> order = ranked(0);
  const auto leaders = std::span(order).first(std::max<std::size_t>(order.size() / 4, 1));
  double turned = 0;
  double followed = 0;
  for (const Entry& entry : rungs_[2]) {
    if (const auto first = std::ranges::find(leaders, entry.trial, &Entry::trial);
        first != leaders.end()) {
      // Noise also makes a flat curve rise, but it does not bring it most of the way to the best.
      const double lowest = entry.losses[0] + entry.gains[0];
      const bool has_learnt = (*first)->losses[0] - lowest > 2 * (lowest - best_loss_);
      ++followed;
      turned += has_learnt && std::ranges::max(entry.gains) < 0 ? 1 : 0;
    }
  }
  return turned > kTurningShare * followed;
}

std::vector<CurveBoard::Standing> CurveBoard::standings(std::size_t rung, double rungs_left) const {
  const std::vector<const Entry*> order = ranked(rung);
  const auto count = static_cast<double>(order.size());
  const double quota = (promoted_share(rung, order) * count) + kQuotaSlack;
  const std::optional<double> others_gain = hopeful_gain(rung);
  const bool favours_slow = do_early_leaders_turn();
  std::vector<Standing> standings;
  for (const Entry* entry : order) {
    const auto place = static_cast<double>(standings.size());
    const bool goes_on_regardless =
        favours_slow &&
        (rung == 0 ? place < kSlowShare * count : std::ranges::max(entry->gains) > 0);
    const bool can_win =
        goes_on_regardless || entry->losses.size() > 1 || rung == 0 || !others_gain ||
        entry->losses[0] - std::max(rungs_left * entry->gains[0], *others_gain) <= best_loss_;
    standings.push_back(
        {entry->trial, goes_on_regardless ? 0 : (place + 1) / quota, standings.empty(), can_win});
  }
  if (const std::size_t objectives = order.front()->losses.size(); objectives > 1) {
    for (std::size_t objective = 0; objective < objectives; ++objective) {
      const auto loss = [&](const Entry* entry) { return entry->losses[objective]; };
      standings[std::ranges::min_element(order, {}, loss) - order.begin()].is_first = true;
    }
  }
  return standings;
}

void CurveBoard::save(NumberWriter& writer) const {
  writer.write_all(best_path_);
  writer.write(best_loss_, rungs_.size());
  for (const std::deque<Entry>& entries : rungs_) {
    writer.write(entries.size());
    for (const Entry& entry : entries) {
      writer.write(entry.trial);
      writer.write_all(entry.losses);
      writer.write_all(entry.gains);
      writer.write(entry.violation);
    }
  }
}

void CurveBoard::load(NumberReader& reader) {
  best_path_ = reader.all();
  best_loss_ = reader.number();
  rungs_.resize(static_cast<std::size_t>(reader.integer()));
  for (std::deque<Entry>& entries : rungs_) {
    for (std::int64_t left = reader.integer(); left > 0; --left) {
      entries.push_back({reader.integer(), reader.all(), reader.all(), reader.number()});
    }
  }
}

}  // namespace tunewright
