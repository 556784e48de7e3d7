#include "model/rerun.h"

#include "base/random.h"

namespace tunewright {
namespace {

const Value* memo_entry(const Value& memo, std::string_view key) {
  return memo.is_map() ? memo.as_map().find(key) : nullptr;
}

}  // namespace

Value Rerun::to_value() const {
  List beliefs;
  for (const auto& [trial, mean, variance] : priors) {
    beliefs.items.emplace_back(List{{trial, mean, variance}});
  }
  Map map{{"of", of}, {"round", round}, {"priors", std::move(beliefs)}};
  if (until) {
    map.set("until", List{{until->key, until->length}});
  }
  return map;
}

std::optional<Rerun> Rerun::in(const Value& memo) {
  const Value* stored = memo_entry(memo, kRerunKey);
  if (stored == nullptr) {
    return std::nullopt;
  }
  const Map& map = stored->as_map();
  Rerun rerun{.of = map["of"].as_int(), .round = map["round"].as_int()};
  if (const Value* until = map.find("until")) {
    const std::vector<Value>& fields = until->as_list().items;
    rerun.until = {fields.at(0).as_string(), fields.at(1).as_double()};
  }
  for (const Value& prior : map["priors"].as_list().items) {
    const std::vector<Value>& fields = prior.as_list().items;
    rerun.priors.push_back(
        {fields.at(0).as_int(), fields.at(1).as_double(), fields.at(2).as_double()});
  }
  return rerun;
}

bool is_rerun(const Value& memo) { return memo_entry(memo, kRerunKey) != nullptr; }

bool is_added(const Value& memo) { return memo_entry(memo, kAddedKey) != nullptr; }

bool runs_defaults(const Value& memo) {
  const Value* mark = memo_entry(memo, kDefaultsKey);
  return mark != nullptr && mark->as_bool();
}

std::int64_t trial_seed(std::uint64_t experiment_seed, TrialId trial, const Value& memo) {
  constexpr std::uint64_t kMask = (1U << 31U) - 1;
  const Value* rerun = memo_entry(memo, kRerunKey);
  const auto index =
      static_cast<std::uint64_t>(rerun != nullptr ? -rerun->as_map()["round"].as_int() : trial);
  // Each step is a bijection on 31 bits.
  std::uint64_t bits = (index + Rng(experiment_seed, kMask)()) & kMask;
  for (const std::uint64_t factor : {0x2c1b3c6dU, 0x297a2d39U}) {
    bits = (bits * factor) & kMask;
    bits ^= bits >> 15U;
  }
  return static_cast<std::int64_t>(bits);
}

}  // namespace tunewright
