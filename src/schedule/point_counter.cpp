#include "schedule/point_counter.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace tunewright {
namespace {

constexpr std::size_t kMaxUnindexed = 256;
constexpr std::size_t kWordBits = 64;

std::size_t count_up_to(const std::vector<double>& sorted, double limit) {
  return static_cast<std::size_t>(std::upper_bound(sorted.begin(), sorted.end(), limit) -
                                  sorted.begin());
}

// Merges two sorted lists into `merged`. Returns the new place of each item of first, then second.
std::vector<std::uint32_t> merge_sorted(const std::vector<double>& first,
                                        const std::vector<double>& second,
                                        std::vector<double>& merged) {
  merged.resize(first.size() + second.size());
  std::vector<std::uint32_t> places(merged.size());
  std::size_t i = 0;
  std::size_t j = 0;
  for (std::uint32_t place = 0; place < merged.size(); ++place) {
    if (j == second.size() || (i < first.size() && first[i] <= second[j])) {
      merged[place] = first[i];
      places[i++] = place;
    } else {
      merged[place] = second[j];
      places[first.size() + j++] = place;
    }
  }
  return places;
}

}  // namespace

std::size_t PointCounter::Level::ones_before(std::size_t position) const {
  const Word& word = words[position / kWordBits];
  const std::uint64_t mask = (std::uint64_t{1} << (position % kWordBits)) - 1;
  return word.ones_before + static_cast<std::size_t>(std::popcount(word.bits & mask));
}

PointCounter::Block PointCounter::Block::of(std::vector<Point> points) {
  std::sort(points.begin(), points.end(), [](Point a, Point b) { return a.y < b.y; });
  Block block;
  block.ranks.resize(points.size());
  std::iota(block.ranks.begin(), block.ranks.end(), 0);
  std::sort(block.ranks.begin(), block.ranks.end(),
            [&](std::uint32_t a, std::uint32_t b) { return points[a].x < points[b].x; });
  for (std::size_t i = 0; i < points.size(); ++i) {
    block.xs.push_back(points[block.ranks[i]].x);
    block.ys.push_back(points[i].y);
  }
  return block;
}

PointCounter::Block PointCounter::Block::merge(const Block& first, const Block& second) {
  Block block;
  const std::vector<std::uint32_t> places = merge_sorted(first.xs, second.xs, block.xs);
  const std::vector<std::uint32_t> ranks = merge_sorted(first.ys, second.ys, block.ys);
  const std::size_t offset = first.ranks.size();
  block.ranks.resize(ranks.size());
  for (std::size_t i = 0; i < offset; ++i) {
    block.ranks[places[i]] = ranks[first.ranks[i]];
  }
  for (std::size_t i = 0; i < second.ranks.size(); ++i) {
    block.ranks[places[offset + i]] = ranks[offset + second.ranks[i]];
  }
  return block;
}

void PointCounter::Block::build_levels() {
  std::vector<std::uint32_t> order = ranks;
  std::vector<std::uint32_t> set_aside(order.size());
  for (auto bit = std::bit_width(order.size()); bit-- > 0;) {
    Level& level = levels.emplace_back();
    level.words.resize((order.size() / kWordBits) + 1);
    // A stable partition by this bit, without branches: the bits are as good as random.
    std::size_t ones = 0;
    for (std::size_t i = 0; i < order.size(); ++i) {
      const std::uint32_t rank = order[i];
      const std::uint64_t is_one = (rank >> bit) & 1U;
      level.words[i / kWordBits].bits |= is_one << (i % kWordBits);
      order[i - ones] = rank;
      set_aside[ones] = rank;
      ones += is_one;
    }
    level.zeros = order.size() - ones;
    std::copy_n(set_aside.data(), ones, order.data() + level.zeros);
    ones = 0;
    for (Level::Word& word : level.words) {
      word.ones_before = ones;
      ones += static_cast<std::size_t>(std::popcount(word.bits));
    }
  }
}

PointCounter::Count PointCounter::Block::count(double x, double y) const {
  const std::size_t left = count_up_to(xs, x);
  const std::size_t least_rank = count_up_to(ys, y);
  // [begin, end) holds the points whose rank agrees with least_rank in the bits seen so far.
  std::size_t begin = 0;
  std::size_t end = left;
  std::size_t greater = 0;
  std::size_t bit = levels.size();
  for (const Level& level : levels) {
    const std::size_t ones_to_begin = level.ones_before(begin);
    const std::size_t ones_to_end = level.ones_before(end);
    if (((least_rank >> --bit) & 1U) != 0) {
      begin = level.zeros + ones_to_begin;
      end = level.zeros + ones_to_end;
    } else {
      greater += ones_to_end - ones_to_begin;
      begin -= ones_to_begin;
      end -= ones_to_end;
    }
    if (begin == end) {
      break;
    }
  }
  return {static_cast<std::int64_t>(left), static_cast<std::int64_t>(greater + end - begin)};
}

void PointCounter::index_recent() {
  Block block = Block::of(std::exchange(recent_, {}));
  while (!blocks_.empty() && blocks_.back().xs.size() < 2 * block.xs.size()) {
    block = Block::merge(blocks_.back(), block);
    blocks_.pop_back();
  }
  block.build_levels();
  blocks_.push_back(std::move(block));
}

PointCounter::Count PointCounter::count(double x, double y) {
  if (recent_.size() >= kMaxUnindexed) {
    index_recent();
  }
  Count total;
  for (const Point& point : recent_) {
    const auto is_left = static_cast<std::int64_t>(point.x <= x);
    total.left += is_left;
    total.upper_left += is_left * static_cast<std::int64_t>(point.y > y);
  }
  for (const Block& block : blocks_) {
    const Count count = block.count(x, y);
    total.left += count.left;
    total.upper_left += count.upper_left;
  }
  return total;
}

}  // namespace tunewright
