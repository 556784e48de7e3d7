#include "search/observation_log.h"

#include <unordered_map>

#include "base/values.h"
#include "tunewright/error.h"

// A first observation is: trial, kRunning, whether it has a memo, the point.
// A final one is: trial, state, step, the losses, the violations, the milestones.
// Each list is preceded by its length.
namespace tunewright {
namespace {

using State = Observation::State;

class Reader {
 public:
  explicit Reader(const std::vector<double>& numbers) : rest_(numbers) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }

  double number() {
    require(!done());
    const double first = rest_.front();
    rest_ = rest_.subspan(1);
    return first;
  }

  double within(double least, double most) {
    const double value = number();
    require(value >= least && value <= most);
    return value;
  }

  std::vector<double> list() {
    const auto size = static_cast<std::size_t>(within(0, static_cast<double>(rest_.size()) - 1));
    const auto items = rest_.first(size);
    rest_ = rest_.subspan(size);
    return {items.begin(), items.end()};
  }

  static void require(bool holds) {
    if (!holds) {
      throw InvalidArgument("the searcher's saved state is damaged");
    }
  }

 private:
  std::span<const double> rest_;
};

void read_outcome(Reader& reader, Observation& observation) {
  observation.step = reader.number();
  observation.losses = reader.list();
  observation.violations = reader.list();
  const std::vector<double> pairs = reader.list();
  for (std::size_t index = 0; index + 1 < pairs.size(); index += 2) {
    observation.milestones.push_back({pairs[index], pairs[index + 1]});
  }
}

}  // namespace

ObservationLog::ObservationLog(const Value& saved)
    : numbers_(unpack_numbers(saved.as_map().at("numbers"))),
      memos_(saved.as_map().at("memos").as_list()) {
  if (const Value* costs = saved.as_map().find("costs")) {
    costs_ = unpack_numbers(*costs);
  }
  replay([&](const Observation& seen) { finals_ += seen.state == State::kRunning ? 0 : 1; });
}

void ObservationLog::add_list(const std::vector<double>& numbers) {
  numbers_.push_back(static_cast<double>(numbers.size()));
  numbers_.insert(numbers_.end(), numbers.begin(), numbers.end());
}

void ObservationLog::add_first(const Observation& observation) {
  numbers_.insert(numbers_.end(),
                  {static_cast<double>(observation.trial), static_cast<double>(State::kRunning),
                   observation.memo.is_null() ? 0.0 : 1.0});
  add_list(observation.point);
  if (!observation.memo.is_null()) {
    memos_.items.push_back(observation.memo);
  }
}

void ObservationLog::add_final(const Observation& observation) {
  ++finals_;
  if (observation.cost > 0) {
    costs_.resize(finals_);
    costs_.back() = observation.cost;
  }
  numbers_.insert(numbers_.end(), {static_cast<double>(observation.trial),
                                   static_cast<double>(observation.state), observation.step});
  add_list(observation.losses);
  add_list(observation.violations);
  numbers_.push_back(2 * static_cast<double>(observation.milestones.size()));
  for (const auto& [budget, loss] : observation.milestones) {
    numbers_.insert(numbers_.end(), {budget, loss});
  }
}

void ObservationLog::replay(const std::function<void(const Observation&)>& visit) const {
  std::unordered_map<TrialId, Observation> running;
  auto memo = memos_.items.begin();
  auto cost = costs_.begin();
  for (Reader reader(numbers_); !reader.done();) {
    const auto trial = static_cast<TrialId>(reader.within(-0x1.0p53, 0x1.0p53));
    const auto state = static_cast<State>(reader.within(0, static_cast<double>(State::kAbandoned)));
    if (state == State::kRunning) {
      Observation& first = running[trial] = {.trial = trial};
      if (reader.number() != 0) {
        Reader::require(memo != memos_.items.end());
        first.memo = *memo++;
      }
      first.point = reader.list();
      visit(first);
    } else {
      auto ended = running.extract(trial);
      Reader::require(!ended.empty());
      ended.mapped().state = state;
      ended.mapped().cost = cost != costs_.end() ? *cost++ : 0;
      read_outcome(reader, ended.mapped());
      visit(ended.mapped());
    }
  }
}

Value ObservationLog::save() const {
  Map saved;
  saved.set("numbers", pack_numbers(numbers_));
  saved.set("memos", memos_);
  saved.set("costs", pack_numbers(costs_));
  return saved;
}

}  // namespace tunewright
