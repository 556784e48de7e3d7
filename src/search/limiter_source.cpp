#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>

#include "search/sources.h"

namespace tunewright {
namespace {

using State = Observation::State;

class LimiterSource final : public Source {
 public:
  LimiterSource(std::shared_ptr<Source> source, ConcurrencyLimit limit)
      : source_(std::move(source)), limit_(limit) {}

  void prepare(const Context& context) override {
    // HyperBand needs more live trials than may run at once, so the controller applies the limit to
    // running trials instead.
    is_disabled_ = limit_.counts_paused && context.scheduler.limits_running_only;
    Context inner = context;
    inner.is_synchronous |= limit_.batch;
    source_->prepare(inner);
  }

  [[nodiscard]] std::optional<std::int64_t> total() const override { return source_->total(); }
  [[nodiscard]] bool is_adaptive() const override { return source_->is_adaptive(); }

  [[nodiscard]] Source* inner() const override { return source_.get(); }

  // Without a limit a batch would never be full, so it keeps its size.
  void set_concurrency(std::optional<std::int64_t> max_concurrent) override {
    limit_.max_concurrent = max_concurrent.value_or(
        limit_.batch ? limit_.max_concurrent : std::numeric_limits<std::int64_t>::max());
  }

  Answer propose(TrialId trial, const std::string& trial_id) override {
    const auto counted = std::ssize(members_) - (limit_.counts_paused ? 0 : paused_);
    if (!is_disabled_ && counted >= limit_.max_concurrent) {
      return Wait{};
    }
    return source_->propose(trial, trial_id);
  }

  void adopt(TrialId trial, const std::string& trial_id, const Proposal& proposal) override {
    if (const auto held = members_.find(trial); held != members_.end()) {
      release(held);
    }
    members_[trial] = {};
    source_->adopt(trial, trial_id, proposal);
  }

  void on_result(TrialId trial, const Map& result,
                 const std::optional<Fidelity>& fidelity) override {
    source_->on_result(trial, result, fidelity);
  }

  void on_pause(TrialId trial, bool paused) override {
    if (const auto found = members_.find(trial); found != members_.end()) {
      set_paused(found->second, paused);
    }
    source_->on_pause(trial, paused);
  }

  void on_end(TrialId trial, State state, const Map& result) override {
    const auto member = members_.try_emplace(trial).first;
    member->second.state = state;
    member->second.result = result;
    if (!limit_.batch || is_disabled_) {
      release(member);
    } else if (std::ranges::none_of(members_, [](const auto& entry) {
                 return entry.second.state == State::kRunning;
               })) {
      while (!members_.empty()) {
        release(members_.begin());
      }
    }
  }

  [[nodiscard]] Map describe() const override {
    Map description = source_->describe();
    description.set("max_concurrent", limit_.max_concurrent);
    if (limit_.batch) {
      description.set("batch", true);
    }
    return description;
  }

  [[nodiscard]] Value save() const override {
    List members;
    for (const auto& [trial, member] : members_) {
      members.items.emplace_back(
          List{{trial, member.paused, static_cast<int>(member.state), member.result}});
    }
    Map state{{"limited", members}};
    state.set("source", source_->save());
    return state;
  }

  bool load(const Value& state) override {
    const Value* members = find_path(state, "limited");
    if (members == nullptr || !source_->load(state.as_map().at("source"))) {
      return false;
    }
    for (const Value& saved : members->as_list().items) {
      const std::vector<Value>& fields = saved.as_list().items;
      Member& member = members_[fields.at(0).as_int()];
      set_paused(member, fields.at(1).as_bool());
      member.state = static_cast<State>(fields.at(2).as_int());
      member.result = fields.at(3).as_map();
    }
    return true;
  }

 private:
  // A live trial, or an ended one that waits for the rest of its batch.
  struct Member {
    bool paused = false;
    State state = State::kRunning;
    Map result;
  };

  void set_paused(Member& member, bool paused) {
    paused_ += static_cast<int>(paused) - static_cast<int>(member.paused);
    member.paused = paused;
  }

  void release(std::map<TrialId, Member>::iterator place) {
    auto member = members_.extract(place);
    set_paused(member.mapped(), false);
    if (member.mapped().state != State::kRunning) {
      source_->on_end(member.key(), member.mapped().state, member.mapped().result);
    }
  }

  std::shared_ptr<Source> source_;
  ConcurrencyLimit limit_;
  bool is_disabled_ = false;
  std::map<TrialId, Member> members_;
  std::int64_t paused_ = 0;
};

}  // namespace

std::unique_ptr<Source> limit_concurrency(std::shared_ptr<Source> source, ConcurrencyLimit limit) {
  if (limit.max_concurrent < 1) {
    throw InvalidArgument(
        fmt::format("max_concurrent must be at least 1, not {}", limit.max_concurrent));
  }
  return std::make_unique<LimiterSource>(std::move(source), limit);
}

}  // namespace tunewright
