#include "schedule/racing.h"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>

#include "model/evidence.h"
#include "schedule/checks.h"
#include "schedule/state.h"

namespace tunewright {
namespace {

constexpr std::string_view kFoldScore = "fold_score";
constexpr std::size_t kPooledTrials = 16;
// Other trials' variance counts as up to so many further folds of a trial's own.
constexpr double kBorrowedFolds = 3;
constexpr OptionCheck kRacingCheck("RacingScheduler");

Moments moments_of(const auto& values) {
  Moments moments;
  for (const double value : values) {
    moments.add(value);
  }
  return moments;
}

// Unlike a running mean, this keeps an infinite score infinite.
double mean_score(const std::map<double, double>& scores) {
  double sum = 0;
  for (const auto& [fold, score] : scores) {
    sum += score;
  }
  return sum / static_cast<double>(scores.size());
}

}  // namespace

void Racing::Options::read(OptionReader& reader) {
  scoring.read(reader);
  reader.read("min_folds", min_folds);
  reader.read("confidence", confidence);
}

Racing::Racing(Options options)
    : ScoringScheduler("racing", options.scoring), options_(std::move(options)) {
  kRacingCheck(options_.min_folds >= 1, "min_folds", "at least 1", options_.min_folds);
  kRacingCheck(options_.confidence >= 0.5 && options_.confidence < 1, "confidence",
               "at least 0.5 and below 1", options_.confidence);
}

void Racing::reset(std::uint64_t /*seed*/) {
  trials_.clear();
  leader_.clear();
  variances_.clear();
}

std::vector<double> Racing::gaps_to_leader(const Scores& scores) const {
  std::vector<double> gaps;
  for (const auto& [fold, score] : scores) {
    if (const auto led = leader_.find(fold); led != leader_.end()) {
      gaps.push_back(score - led->second);
    }
  }
  return gaps;
}

bool Racing::cannot_win(const std::vector<double>& gaps) const {
  const Moments own = moments_of(gaps);
  std::deque<double> others = variances_;
  std::ranges::sort(others);
  const double borrowed = std::min(static_cast<double>(others.size()), kBorrowedFolds);
  const double freedom = own.count - 1 + borrowed;
  if (std::ssize(gaps) < options_.min_folds || gaps.size() >= leader_.size() || freedom < 1) {
    return false;
  }
  const double variance =
      (own.squares + (others.empty() ? 0 : borrowed * others[others.size() / 2])) / freedom;
  // Only the folds that are still to come are uncertain.
  const double unseen = 1 - (own.count / static_cast<double>(leader_.size()));
  return -own.mean >
         std::sqrt(variance * unseen / own.count) *
             boost::math::quantile(boost::math::students_t(freedom), options_.confidence);
}

Effects Racing::on_add(const TrialView& /*view*/, TrialId /*trial*/) {
  require_objective();
  return {};
}

Verdict Racing::on_result(const TrialView& /*view*/, TrialId trial, const Map& result) {
  const std::optional<TimedScore> scored = read(result);
  if (!scored) {
    return {};
  }
  const Mode mode = scoring().mode.value();
  // A result that a resume replays has been amended already.
  const double value = result.number(kFoldScore).value_or(score_of(scored->score, mode));
  Scores& scores = trials_[trial];
  scores[scored->time] = score_of(value, mode);
  const std::vector<double> gaps = gaps_to_leader(scores);
  const double own_mean = mean_score(scores);
  // Folds differ in difficulty, so a few of them are compared with the leader's same few.
  const bool is_partial = gaps.size() == scores.size() && gaps.size() < leader_.size();
  const double estimate = is_partial && std::isfinite(own_mean)
                              ? mean_score(leader_) + moments_of(gaps).mean
                              : own_mean;
  const bool has_lost = !(own_mean > -HUGE_VAL) || cannot_win(gaps);
  return {has_lost ? Decision::kStop : Decision::kContinue,
          {effect::Annotate{std::string(kFoldScore), value},
           effect::Annotate{scoring().metric.value(), score_of(estimate, mode)}}};
}

Effects Racing::on_complete(const TrialView& /*view*/, TrialId trial, const Map& /*result*/) {
  auto ended = trials_.extract(trial);
  if (ended.empty() || !std::isfinite(mean_score(ended.mapped()))) {
    return {};
  }
  Scores& scores = ended.mapped();
  if (const Moments gaps = moments_of(gaps_to_leader(scores)); gaps.count > 1) {
    variances_.push_front(gaps.squares / (gaps.count - 1));
    variances_.resize(std::min(variances_.size(), kPooledTrials));
  }
  if (scores.size() > leader_.size() ||
      (scores.size() == leader_.size() && mean_score(scores) > mean_score(leader_))) {
    leader_ = std::move(scores);
  }
  return {};
}

Map Racing::state_options() const {
  return {{"min_folds", options_.min_folds}, {"confidence", options_.confidence}};
}

Map Racing::save_state() const {
  NumberWriter writer;
  const auto write = [&](const Scores& scores) {
    writer.write(scores.size());
    for (const auto& [fold, score] : scores) {
      writer.write(fold, score);
    }
  };
  writer.write_all(variances_);
  write(leader_);
  for (const auto& [trial, scores] : trials_) {
    writer.write(trial);
    write(scores);
  }
  return {{"numbers", writer.packed()}};
}

void Racing::load_state(const Map& state) {
  NumberReader reader(state["numbers"]);
  const auto read_into = [&](Scores& scores) {
    for (std::int64_t left = reader.integer(); left > 0; --left) {
      const double fold = reader.number();
      scores[fold] = reader.number();
    }
  };
  std::ranges::copy(reader.all(), std::back_inserter(variances_));
  read_into(leader_);
  while (!reader.done()) {
    read_into(trials_[reader.integer()]);
  }
}

}  // namespace tunewright
