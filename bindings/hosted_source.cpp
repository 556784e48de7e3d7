#include "hosted_source.h"

#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/values.h"
#include "search/sources.h"

namespace tunewright::bindings {
namespace {

using namespace nb::literals;
using State = Observation::State;

constexpr std::array<std::string_view, 5> kOutcomes = {"running", "completed", "stopped", "failed",
                                                       "abandoned"};

class HostedSource final : public Source {
 public:
  HostedSource(nb::object host, const Space& space, Map constants)
      : description_(to_map(host.attr("describe")())),
        wants_results_(nb::cast<bool>(host.attr("wants_results"))),
        is_adaptive_(nb::cast<bool>(host.attr("is_adaptive"))),
        host_(share(std::move(host))),
        layout_(std::make_shared<const Layout>(space)),
        fingerprint_(layout_->fingerprint()),
        constants_(std::move(constants)) {
    if (!description_.contains("space")) {
      description_.set("space", space.describe());
    }
  }

  void prepare(const Context& context) override {
    if (is_adaptive_) {
      require_fixed_configs(context);
    }
    const nb::gil_scoped_acquire gil;
    num_samples_ = context.num_samples;
    nb::list objectives;
    for (const auto& [metric, mode] : context.objectives) {
      objectives.append(nb::make_tuple(metric, to_string(mode)));
    }
    limit_ = nb::cast<std::optional<std::int64_t>>(host_->attr("prepare")(
        "objectives"_a = objectives, "num_samples"_a = context.num_samples, "seed"_a = context.seed,
        "stops_early"_a = context.scheduler.stops_early,
        "limits_running_only"_a = context.scheduler.limits_running_only));
  }

  void set_samples(std::optional<std::int64_t> num_samples, std::int64_t added) override {
    if (num_samples != num_samples_) {
      if (const nb::gil_scoped_acquire gil; nb::cast<bool>(host_->attr("counts_samples"))) {
        Source::set_samples(num_samples, added);
      }
      limit_ = num_samples_ = num_samples;
      added_ = 0;
    }
    if (limit_) {
      *limit_ += added - added_;
    }
    added_ = added;
  }

  // A searcher that keeps its space to itself leaves nothing to check the point against.
  [[nodiscard]] Proposal complete(TrialId trial, const Map& point) const override {
    if (!layout_->parameters().empty()) {
      return draw_added(*layout_, Constraints(layout_, {}), point,
                        Rng(static_cast<std::uint64_t>(trial)));
    }
    Proposal proposal{constants_, flatten(point), Map{{std::string(kAddedKey), true}}};
    deep_merge(proposal.config, point);
    return proposal;
  }

  [[nodiscard]] std::optional<std::int64_t> total() const override {
    return is_finished_ || (limit_ && adopted_ > *limit_) ? adopted_ : limit_;
  }

  [[nodiscard]] bool is_adaptive() const override { return is_adaptive_; }

  Answer propose(TrialId trial, const std::string& trial_id) override {
    if (is_finished_ || (limit_ && adopted_ >= *limit_)) {
      return Exhausted{};
    }
    const nb::gil_scoped_acquire gil;
    const nb::object answer = host_->attr("suggest")(trial_id);
    if (answer.is_none()) {
      return Wait{};
    }
    if (nb::isinstance<nb::str>(answer)) {
      is_finished_ = true;
      return Exhausted{nb::cast<std::string>(answer)};
    }
    const Map suggestion = to_map(answer);
    Proposal proposal{.config = constants_, .varied = flatten(suggestion)};
    deep_merge(proposal.config, suggestion);
    proposed_ = trial;
    return proposal;
  }

  void adopt(TrialId trial, const std::string& trial_id, const Proposal& proposal) override {
    if (is_rerun(proposal.memo)) {
      adopted_ = std::max(adopted_, trial + 1);
      return;
    }
    Live live{trial_id, proposal.config, std::exchange(proposed_, -1) == trial};
    if (!live.is_known && trial >= adopted_) {
      live.is_known = !is_added(proposal.memo) && suggests_again(trial_id, proposal);
      if (!live.is_known) {
        withdrawn_.insert(trial);
      }
    }
    live.is_revived = !live.is_known && !withdrawn_.contains(trial);
    adopted_ = std::max(adopted_, trial + 1);
    live_.insert_or_assign(trial, std::move(live));
  }

  void on_result(TrialId trial, const Map& result,
                 const std::optional<Fidelity>& /*fidelity*/) override {
    const auto found = live_.find(trial);
    if (!wants_results_ || found == live_.end()) {
      return;
    }
    if (const Live& live = found->second; live.is_known || live.is_revived) {
      const nb::gil_scoped_acquire gil;
      host_->attr(live.is_known ? "on_result" : "on_revived_result")(live.id,
                                                                     result_for(live, result));
    }
  }

  void on_pause(TrialId trial, bool paused) override {
    if (const Live* live = known(trial)) {
      const nb::gil_scoped_acquire gil;
      host_->attr("on_pause")(live->id, paused);
    }
  }

  void on_end(TrialId trial, State state, const Map& result) override {
    const auto ended = live_.extract(trial);
    if (!ended.empty()) {
      const Live& live = ended.mapped();
      const nb::gil_scoped_acquire gil;
      const char* hook = live.is_known     ? "on_end"
                         : live.is_revived ? "on_revived_end"
                                           : "on_stranger";
      host_->attr(hook)(live.id, outcome_name(state), result_for(live, result));
    }
  }

  [[nodiscard]] Map describe() const override { return description_; }

  [[nodiscard]] Value save() const override {
    List trials;
    for (const auto& [trial, live] : live_) {
      trials.items.emplace_back(
          List{{trial, live.id, live.config, live.is_known, live.is_revived}});
    }
    const nb::gil_scoped_acquire gil;
    const nb::object saved = host_->attr("save")();
    if (saved.is_none()) {
      return {};
    }
    const auto bytes = nb::cast<nb::bytes>(saved);
    return Map{{"hosted", fingerprint_},
               {"adopted", adopted_},
               {"live", trials},
               {"searcher", std::string(bytes.c_str(), bytes.size())}};
  }

  bool load(const Value& state) override {
    const Value* fingerprint = find_path(state, "hosted");
    if (fingerprint == nullptr || *fingerprint != Value(fingerprint_)) {
      return false;
    }
    const Map& map = state.as_map();
    const std::string& bytes = map["searcher"].as_string();
    const nb::gil_scoped_acquire gil;
    host_->attr("load")(nb::bytes(bytes.data(), bytes.size()));
    adopted_ = map["adopted"].as_int();
    for (const Value& saved : map["live"].as_list().items) {
      const std::vector<Value>& fields = saved.as_list().items;
      live_[fields.at(0).as_int()] = {fields.at(1).as_string(), fields.at(2).as_map(),
                                      fields.at(3).as_bool(),
                                      fields.size() > 4 && fields[4].as_bool()};
    }
    return true;
  }

 private:
  struct Live {
    std::string id;
    Map config;
    // The searcher suggested this config under this id, and has not heard of its end.
    bool is_known = false;
    // It suggested the config and has heard of an end, but a resume runs the trial again.
    bool is_revived = false;
  };

  [[nodiscard]] const Live* known(TrialId trial) const {
    const auto found = live_.find(trial);
    return found != live_.end() && found->second.is_known ? &found->second : nullptr;
  }

  // A searcher learns of a trial only by suggesting it, so a replay has to ask. If the answer is
  // another config, the trial's results must not be taken for that one's.
  bool suggests_again(const std::string& trial_id, const Proposal& proposal) {
    const nb::gil_scoped_acquire gil;
    const nb::object answer = host_->attr("suggest")(trial_id);
    if (!nb::isinstance<nb::dict>(answer)) {
      return false;
    }
    const bool is_same = std::ranges::all_of(flatten(to_map(answer)), [&](const Entry& entry) {
      const Value* recorded = proposal.varied.find(entry.key);
      recorded = recorded != nullptr ? recorded : proposal.config.find_flat(entry.key);
      return recorded != nullptr && fits(Space(entry.value), *recorded, Fit::kLoose);
    });
    if (!is_same) {
      host_->attr("withdraw")(trial_id);
    }
    return is_same;
  }

  // With the config, and with every nested value also under its flat key.
  static nb::dict result_for(const Live& live, Map result) {
    result.set("config", live.config);
    nb::dict dict = to_python(result);
    dict.update(to_python(flatten(result)));
    return dict;
  }

  Map description_;
  bool wants_results_;
  bool is_adaptive_;
  std::shared_ptr<nb::object> host_;
  std::shared_ptr<const Layout> layout_;
  std::string fingerprint_;
  Map constants_;
  std::optional<std::int64_t> num_samples_;
  std::optional<std::int64_t> limit_;
  std::int64_t added_ = 0;
  std::int64_t adopted_ = 0;
  TrialId proposed_ = -1;
  bool is_finished_ = false;
  std::map<TrialId, Live> live_;
  std::set<TrialId> withdrawn_;  // in a replay, the searcher suggested another config for these
};

}  // namespace

std::string_view outcome_name(State state) { return kOutcomes.at(static_cast<std::size_t>(state)); }

State parse_outcome(std::string_view name) {
  const auto* found = std::find(kOutcomes.begin() + 1, kOutcomes.end(), name);
  if (found == kOutcomes.end()) {
    throw InvalidArgument(fmt::format(
        "a trial ends as 'completed', 'stopped', 'failed' or 'abandoned', not '{}'", name));
  }
  return static_cast<State>(found - kOutcomes.begin());
}

std::shared_ptr<Source> make_hosted_source(nb::object host, const Space& space, Map constants) {
  return std::make_shared<HostedSource>(std::move(host), space, std::move(constants));
}

}  // namespace tunewright::bindings
