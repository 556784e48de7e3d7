#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "base/values.h"
#include "model/space/node.h"
#include "search/sources.h"

namespace tunewright {
namespace {

using State = Observation::State;

constexpr std::string_view kIndexKey = "__trial_index__";

struct Run {
  State state = State::kRunning;
  Map latest;  // the latest value of each number that it has reported, by flat key

  void note(const Map& result) {
    for_each_flat(result, [&](std::string_view key, const Value& value) {
      if (value.is_int() || value.is_float()) {
        latest.set(key, value);
      }
    });
  }
  [[nodiscard]] bool counts() const {
    return state == State::kCompleted || state == State::kStopped;
  }
};

// The runs of one config.
struct Group {
  Proposal proposal;
  std::vector<Run> runs;

  // The best outcome among the runs: the states are declared in that order.
  [[nodiscard]] State state() const { return std::ranges::min(runs, {}, &Run::state).state; }

  // Leaves out failed runs and NaN.
  [[nodiscard]] double mean(std::string_view key) const {
    double sum = 0;
    double count = 0;
    for (const Run& run : runs) {
      if (const auto value = run.latest.number(key); value && run.counts() && !std::isnan(*value)) {
        sum += *value;
        ++count;
      }
    }
    return count > 0 ? sum / count : std::numeric_limits<double>::quiet_NaN();
  }

  [[nodiscard]] Map mean_result() const {
    Map result;
    for (const Run& run : runs) {
      for (const Entry& entry : run.latest) {
        if (run.counts() && !result.contains(entry.key)) {
          result.append({entry.key, mean(entry.key)});
        }
      }
    }
    return result;
  }
};

// Trial n is run n % repeat of the inner source's trial n / repeat.
class RepeaterSource final : public Source {
 public:
  RepeaterSource(std::shared_ptr<Source> source, std::int64_t repeat, bool set_index)
      : source_(std::move(source)), repeat_(repeat), set_index_(set_index) {}

  void prepare(const Context& context) override {
    num_samples_ = context.num_samples;
    Context inner = context;
    inner.num_samples = configs_for(num_samples_);
    source_->prepare(inner);
    // With grids a sample is a whole walk, so the inner source knows where the search ends.
    if (!source_->is_adaptive() && source_->total() != inner.num_samples) {
      num_samples_.reset();
    }
  }

  [[nodiscard]] Source* inner() const override { return source_.get(); }

  void set_samples(std::optional<std::int64_t> num_samples, std::int64_t added) override {
    source_->set_samples(configs_for(num_samples), added);
    const bool has_limit = num_samples && !space_of(*source_).node().has_grid;
    num_samples_ = has_limit ? std::optional(*num_samples + (added * repeat_)) : std::nullopt;
  }

  [[nodiscard]] Proposal complete(TrialId trial, const Map& point) const override {
    Proposal proposal = source_->complete(trial / repeat_, point);
    if (set_index_) {
      proposal.config.set(kIndexKey, 0);
    }
    return proposal;
  }

  void set_concurrency(std::optional<std::int64_t> max_concurrent) override {
    source_->set_concurrency(configs_for(max_concurrent));
  }

  [[nodiscard]] std::optional<std::int64_t> total() const override {
    const auto configs = source_->total();
    if (!configs || (num_samples_ && *configs > *num_samples_ / repeat_)) {
      return num_samples_;
    }
    return *configs * repeat_;
  }

  [[nodiscard]] bool is_adaptive() const override { return source_->is_adaptive(); }

  Answer propose(TrialId trial, const std::string& trial_id) override {
    if (num_samples_ && trial >= *num_samples_) {
      return Exhausted{};
    }
    Answer answer = trial % repeat_ == 0 ? source_->propose(trial / repeat_, trial_id)
                                         : groups_.at(trial / repeat_).proposal;
    if (auto* proposal = std::get_if<Proposal>(&answer); proposal != nullptr && set_index_) {
      proposal->config.set(kIndexKey, trial % repeat_);
    }
    return answer;
  }

  void adopt(TrialId trial, const std::string& trial_id, const Proposal& proposal) override {
    if (trial < adopted_) {
      // A finished trial runs again. If the source has its group's mean already, that mean is kept.
      if (Run* run = find(trial)) {
        *run = {};
      }
      return;
    }
    adopted_ = trial + 1;
    Group& group = groups_[trial / repeat_];
    if (group.runs.empty()) {
      group.proposal = proposal;
      group.proposal.config.erase(kIndexKey);
      source_->adopt(trial / repeat_, trial_id, group.proposal);
    }
    group.runs.emplace_back();
  }

  void on_result(TrialId trial, const Map& result,
                 const std::optional<Fidelity>& /*fidelity*/) override {
    if (Run* run = find(trial)) {
      run->note(result);
    }
  }

  void on_end(TrialId trial, State state, const Map& result) override {
    Run* run = find(trial);
    if (run == nullptr) {
      return;
    }
    run->note(result);
    run->state = state;
    const Group& group = groups_.at(trial / repeat_);
    if (std::ssize(group.runs) == repeat_ && group.state() != State::kRunning) {
      const auto closed = groups_.extract(trial / repeat_);
      source_->on_end(closed.key(), closed.mapped().state(), closed.mapped().mean_result());
    }
  }

  [[nodiscard]] Map describe() const override {
    Map description = source_->describe();
    description.set("repeat", repeat_);
    return description;
  }

  [[nodiscard]] Value save() const override {
    List groups;
    for (const auto& [number, group] : groups_) {
      List runs;
      for (const Run& run : group.runs) {
        runs.items.emplace_back(List{{static_cast<int>(run.state), run.latest}});
      }
      const auto& [config, varied, memo] = group.proposal;
      groups.items.emplace_back(List{{number, config, varied, memo, runs}});
    }
    Map state{{"repeat", repeat_}, {"adopted", adopted_}, {"groups", groups}};
    state.set("source", source_->save());
    return state;
  }

  bool load(const Value& state) override {
    const Value* repeat = find_path(state, "repeat");
    if (repeat == nullptr || *repeat != Value(repeat_) ||
        !source_->load(state.as_map().at("source"))) {
      return false;
    }
    adopted_ = state.as_map().at("adopted").as_int();
    for (const Value& saved : state.as_map().at("groups").as_list().items) {
      const std::vector<Value>& fields = saved.as_list().items;
      Group& group = groups_[fields.at(0).as_int()];
      group.proposal = {fields.at(1).as_map(), fields.at(2).as_map(), fields.at(3)};
      for (const Value& run : fields.at(4).as_list().items) {
        const std::vector<Value>& parts = run.as_list().items;
        group.runs.push_back({static_cast<State>(parts.at(0).as_int()), parts.at(1).as_map()});
      }
    }
    return true;
  }

 private:
  [[nodiscard]] std::optional<std::int64_t> configs_for(std::optional<std::int64_t> trials) const {
    return trials ? std::optional((*trials / repeat_) + (*trials % repeat_ > 0 ? 1 : 0))
                  : std::nullopt;
  }

  Run* find(TrialId trial) {
    const auto group = groups_.find(trial / repeat_);
    const auto index = static_cast<std::size_t>(trial % repeat_);
    return group != groups_.end() && index < group->second.runs.size() ? &group->second.runs[index]
                                                                       : nullptr;
  }

  std::shared_ptr<Source> source_;
  std::int64_t repeat_;
  bool set_index_;
  std::optional<std::int64_t> num_samples_;
  TrialId adopted_ = 0;
  std::map<TrialId, Group> groups_;  // the groups that have runs to finish
};

}  // namespace

std::unique_ptr<Source> repeat_trials(std::shared_ptr<Source> source, std::int64_t repeat,
                                      bool set_index) {
  if (repeat < 1) {
    throw InvalidArgument(fmt::format("repeat must be at least 1, not {}", repeat));
  }
  return std::make_unique<RepeaterSource>(std::move(source), repeat, set_index);
}

}  // namespace tunewright
