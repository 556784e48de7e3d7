#include "model/stamp.h"

#include <array>
#include <cmath>
#include <ctime>

#include "model/keys.h"

namespace tunewright {
namespace {

constexpr std::size_t kAddedKeys = 16;

Value number_at(const Map& result, std::string_view key) {
  const Value* value = result.find(key);
  return value != nullptr && (value->is_int() || value->is_float()) ? *value : Value();
}

void accumulate(Value& total, const Value& amount) {
  std::int64_t sum = 0;
  if (total.is_null()) {
    total = amount;
  } else if (total.is_int() && amount.is_int() &&
             !__builtin_add_overflow(total.as_int(), amount.as_int(), &sum)) {
    total = sum;
  } else if (!amount.is_null()) {
    total = total.as_double() + amount.as_double();
  }
}

void set_default(Map& result, std::string_view key, const Value& value) {
  if (!value.is_null() && !result.contains(key)) {
    result.append({std::string(key), value});
  }
}

}  // namespace

Counters counters_of(const Map& result) {
  const double iteration = result.number(keys::kIteration).value_or(0);
  return {.iteration = std::abs(iteration) < 0x1p62 ? static_cast<std::int64_t>(iteration) : 0,
          .time_total_s = result.number(keys::kTimeTotal).value_or(0),
          .timesteps_total = number_at(result, keys::kTimestepsTotal),
          .episodes_total = number_at(result, keys::kEpisodesTotal)};
}

void Stamper::stamp(Map& result, double seconds, std::int64_t unix_time) {
  seconds = result.number(keys::kTimeThisIter).value_or(seconds);
  for (Counters* counters : {&totals, &since_restore}) {
    ++counters->iteration;
    counters->time_total_s += seconds;
    accumulate(counters->timesteps_total, number_at(result, "timesteps_this_iter"));
    accumulate(counters->episodes_total, number_at(result, "episodes_this_iter"));
  }
  result.reserve(result.size() + kAddedKeys);
  set_default(result, keys::kDone, false);
  set_default(result, keys::kTimestepsTotal, totals.timesteps_total);
  set_default(result, keys::kEpisodesTotal, totals.episodes_total);
  set_default(result, keys::kIteration, totals.iteration);
  result.set("trial_id", trial_id);
  result.set("date", format_date(unix_time));
  result.set("timestamp", unix_time);
  result.set(keys::kTimeThisIter, seconds);
  result.set(keys::kTimeTotal, totals.time_total_s);
  result.set("pid", pid);
  result.set("hostname", hostname);
  result.set("node_ip", node_ip);
  result.set("time_since_restore", since_restore.time_total_s);
  result.set("iterations_since_restore", since_restore.iteration);
  set_default(result, "timesteps_since_restore", since_restore.timesteps_total);
}

std::string format_date(std::int64_t unix_time) {
  // The formatted date is cached, since most calls fall in the same second as the previous one.
  thread_local std::int64_t cached_time = -1;
  thread_local std::array<char, 32> text{};
  if (unix_time != cached_time) {
    const auto time = static_cast<std::time_t>(unix_time);
    std::tm local{};
    localtime_r(&time, &local);
    text[std::strftime(text.data(), text.size() - 1, "%Y-%m-%d_%H-%M-%S", &local)] = '\0';
    cached_time = unix_time;
  }
  return text.data();
}

}  // namespace tunewright
