#include "schedule/population.h"

#include <boost/multi_index/identity.hpp>
#include <boost/multi_index/ranked_index.hpp>
#include <boost/multi_index_container.hpp>
#include <cmath>
#include <limits>

#include "schedule/state.h"

namespace tunewright {
namespace {

namespace bmi = boost::multi_index;

// The flag is false for a NaN score, which therefore sorts first.
using ScoreKey = std::pair<bool, Population::SortKey>;

ScoreKey score_key(const Population::Member& member) {
  const bool is_number = !std::isnan(*member.score);
  return {is_number, {is_number ? *member.score : 0, member.order, member.trial}};
}

Population::SortKey progress_key(const Population::Member& member) {
  return {member.progress, member.queue_order, member.trial};
}

}  // namespace

struct Population::Ranking {
  boost::multi_index_container<ScoreKey,
                               bmi::indexed_by<bmi::ranked_unique<bmi::identity<ScoreKey>>>>
      keys;
};

Population::Population() : by_score_(std::make_unique<Ranking>()) {}
Population::Population(Population&&) noexcept = default;
Population& Population::operator=(Population&&) noexcept = default;
Population::~Population() = default;

void Population::insert(Member member) {
  by_progress_.insert(progress_key(member));
  if (member.score) {
    by_score_->keys.insert(score_key(member));
  }
  const TrialId trial = member.trial;
  members_.emplace(trial, std::move(member));
}

void Population::add(TrialId trial, std::string tag) {
  remove(trial);
  const std::int64_t order = next_order_++;
  insert({.trial = trial, .order = order, .queue_order = order, .tag = std::move(tag)});
}

void Population::remove(TrialId trial) {
  if (const auto entry = members_.extract(trial)) {
    by_progress_.erase(progress_key(entry.mapped()));
    if (entry.mapped().score) {
      by_score_->keys.erase(score_key(entry.mapped()));
    }
  }
}

const Population::Member* Population::find(TrialId trial) const {
  const auto entry = members_.find(trial);
  return entry == members_.end() ? nullptr : &entry->second;
}

void Population::set_score(TrialId trial, double score) {
  Member& member = members_.at(trial);
  if (member.score) {
    by_score_->keys.erase(score_key(member));
  }
  member.score = score;
  by_score_->keys.insert(score_key(member));
}

void Population::set_progress(TrialId trial, double progress) {
  Member& member = members_.at(trial);
  auto node = by_progress_.extract(progress_key(member));
  node.value().value = member.progress = progress;
  by_progress_.insert(std::move(node));
}

void Population::defer(TrialId trial) {
  Member& member = members_.at(trial);
  auto node = by_progress_.extract(progress_key(member));
  node.value().order = member.queue_order = next_order_++;
  by_progress_.insert(std::move(node));
}

Population::Quantiles Population::quantiles(double quantile_fraction) const {
  const std::size_t count = by_score_->keys.size();
  // The allowance keeps 50 * 0.14, which is 7.000000000000001, from rounding up to 8.
  const double share = std::ceil(static_cast<double>(count) * quantile_fraction * (1 - 1e-12));
  const std::size_t size = std::min(static_cast<std::size_t>(share), count / 2);
  const ScoreKey least_number{true, {-std::numeric_limits<double>::infinity(), -1, 0}};
  return {size, std::max(count - size, by_score_->keys.lower_bound_rank(least_number)), count};
}

std::size_t Population::rank_of(TrialId trial) const {
  return by_score_->keys.lower_bound_rank(score_key(at(trial)));
}

TrialId Population::at_rank(std::size_t rank) const {
  return by_score_->keys.nth(rank)->second.trial;
}

Value Population::save() const {
  NumberWriter writer;
  List tags;
  writer.write(next_order_);
  for (const SortKey& key : by_progress_) {
    const Member& member = at(key.trial);
    writer.write(member.trial, member.order, member.queue_order, member.progress,
                 member.interval_start);
    writer.write(member.score.has_value(), member.score.value_or(0));
    writer.write(member.offer.has_value(), member.offer.value_or(0));
    tags.items.emplace_back(member.tag);
  }
  return Map{{"numbers", writer.packed()}, {"tags", std::move(tags)}};
}

Population Population::load(const Value& state) {
  Population population;
  NumberReader reader(state.as_map()["numbers"]);
  population.next_order_ = reader.integer();
  for (const Value& tag : state.as_map()["tags"].as_list().items) {
    Member member{.trial = reader.integer(),
                  .order = reader.integer(),
                  .queue_order = reader.integer(),
                  .tag = tag.as_string(),
                  .progress = reader.number(),
                  .interval_start = reader.number()};
    const bool has_score = reader.flag();
    if (const double score = reader.number(); has_score) {
      member.score = score;
    }
    const bool has_offer = reader.flag();
    if (const std::int64_t offer = reader.integer(); has_offer) {
      member.offer = offer;
    }
    population.insert(std::move(member));
  }
  return population;
}

}  // namespace tunewright
