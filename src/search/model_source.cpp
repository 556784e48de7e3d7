#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>
#include <map>

#include "base/values.h"
#include "model/space/revision.h"
#include "search/fidelity.h"
#include "search/lookahead.h"
#include "search/objective_extractor.h"
#include "search/observation_log.h"
#include "search/sources.h"
#include "search/suggester.h"

namespace tunewright {
namespace {

using State = Observation::State;

constexpr std::int64_t kStateVersion = 1;

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

class SearcherSource final : public ModelSource {
 public:
  SearcherSource(std::unique_ptr<Searcher> searcher, SearchSpec spec, ModelOptions options)
      : searcher_(std::move(searcher)),
        description_(searcher_->describe()),
        spec_(std::move(spec)),
        options_(std::move(options)),
        layout_(config_layout(spec_.space)),
        constraints_(layout_, spec_.constraints),
        fingerprint_(layout_->fingerprint()),
        defaults_(layout_->defaults()) {
    if (!layout_->axes().empty()) {
      throw InvalidArgument(fmt::format(
          "'{}' is a grid, which only random search walks; make it a choice, or use the searcher "
          "'auto' or 'random'",
          layout_->slot_of(layout_->axes().front()).name));
    }
    make_presets();
  }

  void prepare(const Context& context) override {
    require_fixed_configs(context);
    if (context.objectives.empty()) {
      throw InvalidArgument("a search algorithm needs a metric and a mode");
    }
    if (!searcher_) {
      throw Error("a source serves one experiment only");
    }
    num_samples_ = context.num_samples;
    seed_ = context.seed;
    budget_ = context.budget;
    extractor_ =
        ObjectiveExtractor(context.objectives, spec_.result_constraints, budget_->learnt_key());
    context_ = context;
    start_searcher(std::move(searcher_));
    if (!options_.remake_searcher) {
      options_.warm_start.clear();
    }
  }

  void set_samples(std::optional<std::int64_t> num_samples, std::int64_t added) override {
    context_.num_samples = num_samples;
    num_samples_ = num_samples ? std::optional(*num_samples + added) : std::nullopt;
  }

  [[nodiscard]] Proposal complete(TrialId trial, const Map& point) const override {
    return draw_added(*layout_, constraints_, point, Rng(seed_, static_cast<std::uint64_t>(trial)));
  }

  // The log keeps the trials outside the new ranges, for the day that those are widened again.
  void set_ranges(const Map& ranges) override {
    if (!options_.remake_searcher) {
      Source::set_ranges(ranges);
    }
    const Space space = with_ranges(spec_.space, ranges);
    const std::shared_ptr<const Layout> revised = config_layout(space);
    Constraints constraints(revised, spec_.constraints);
    if (Rng rng(seed_); !constraints.draw(rng, {}, {})) {
      constraints.refuse("the new ranges");
    }
    ObservationLog log;
    log_.replay([&](Observation seen) {
      if (std::optional<Point> point = carry_over(*layout_, *revised, std::move(seen.point))) {
        seen.point = std::move(*point);
        seen.memo = {};  // a fit of the old ranges
        seen.state == State::kRunning ? log.add_first(seen) : log.add_final(seen);
      }
    });
    suggester_.reset();
    spec_.space = space;
    layout_ = revised;
    constraints_ = std::move(constraints);
    fingerprint_ = layout_->fingerprint();
    defaults_ = layout_->defaults();
    make_presets();
    log_ = std::move(log);
    is_exhausted_ = false;
    has_new_ranges_ = true;
    start_searcher(options_.remake_searcher());
    const std::map<TrialId, Running> earlier = std::exchange(running_, {});
    log_.replay([&](const Observation& observation) { repeat(observation); });
    for (auto& [trial, running] : running_) {
      running.reported = earlier.at(trial).reported;
      running.is_unobserved = true;
    }
  }

  [[nodiscard]] std::optional<std::int64_t> total() const override {
    if (is_exhausted_) {
      return adopted_;
    }
    return num_samples_ ? std::optional(std::max(*num_samples_, adopted_)) : std::nullopt;
  }

  [[nodiscard]] bool is_adaptive() const override { return true; }

  Answer propose(TrialId trial, const std::string& /*trial_id*/) override {
    if (num_samples_ && adopted_ >= *num_samples_) {
      return Exhausted{};
    }
    if (defaults_ && trial == 0) {
      return propose_preset(trial, defaults_->preset, "the defaults",
                            {std::string(kDefaultsKey), defaults_->is_complete});
    }
    if (presets_used_ < std::ssize(presets_)) {
      return propose_preset(trial, presets_[static_cast<std::size_t>(presets_used_)],
                            fmt::format("points_to_evaluate[{}]", presets_used_),
                            {"preset", presets_used_});
    }
    return is_exhausted_ ? exhausted() : propose_suggestion(trial);
  }

  void adopt(TrialId trial, const std::string& /*trial_id*/, const Proposal& proposal) override {
    adopted_ = std::max(adopted_, trial + 1);
    if (const Value* preset = find_path(proposal.memo, "preset")) {
      presets_used_ = std::max(presets_used_, preset->as_int() + 1);
    }
    if (auto first = first_observation(trial, proposal)) {
      log_.add_first(*first);
      suggester_->observe(*first);
      running_.insert_or_assign(trial, Running{std::move(*first)});
    }
  }

  void on_result(TrialId trial, const Map& result,
                 const std::optional<Fidelity>& fidelity) override {
    if (options_.on_missing_budget && !fidelity) {
      std::exchange(options_.on_missing_budget, nullptr)();
    }
    if (const auto found = running_.find(trial); found != running_.end()) {
      found->second.is_unobserved |= extractor_.read(result, fidelity, found->second.reported);
    }
  }

  void on_end(TrialId trial, State state, const Map& result) override {
    if (lookahead_) {
      lookahead_->on_ended(trial, steady_seconds());
    }
    auto ended = running_.extract(trial);
    if (ended.empty()) {
      return;
    }
    auto& [observation, reported, is_unobserved] = ended.mapped();
    extractor_.read(result, annotated_fidelity(result), reported);
    extractor_.fill(reported, observation);
    observation.state = state == State::kRunning ? State::kAbandoned : state;
    // An abandoned trial's point may be proposed again.
    is_exhausted_ &= observation.state != State::kAbandoned;
    log_.add_final(observation);
    show(std::move(observation));
  }

  bool add_evaluated(const Evaluated& trial) override {
    if (!suggester_) {
      options_.warm_start.push_back(trial);
      return locate(trial).has_value();
    }
    auto observation = observation_of(trial);
    if (observation) {
      log_.add_first(*observation);
      log_.add_final(*observation);
      suggester_->observe(std::move(*observation));
    }
    return observation.has_value();
  }

  [[nodiscard]] std::vector<Evaluated> history() const override {
    Map without_functions;
    for (const Layout::Slot& slot : layout_->slots()) {
      if (slot.kind() == NodeKind::kFunction) {
        without_functions.set(slot.name, nullptr);
      }
    }
    std::vector<Evaluated> trials;
    log_.replay([&](const Observation& seen) {
      if (seen.state != State::kRunning && seen.state != State::kAbandoned) {
        trials.push_back({build(seen.point, 0, without_functions).value.as_map(),
                          extractor_.result_of(seen), seen.state, seen.violations});
      }
    });
    return trials;
  }

  [[nodiscard]] Map describe() const override { return describe_search(description_, spec_); }

  [[nodiscard]] Value save() const override {
    Map readings;
    for (const auto& [trial, running] : running_) {
      readings.append({std::to_string(trial), running.reported.save()});
    }
    Map state{{"model", signature()}, {"adopted", adopted_}, {"presets", presets_used_}};
    state.set("readings", std::move(readings));
    state.set("log", log_.save());
    return state;
  }

  bool load(const Value& state) override {
    const Value* saved_signature = find_path(state, "model");
    if (saved_signature == nullptr || *saved_signature != Value(signature())) {
      return false;
    }
    const Map& map = state.as_map();
    adopted_ = map["adopted"].as_int();
    presets_used_ = map["presets"].as_int();
    log_ = ObservationLog(map["log"]);
    log_.replay([&](const Observation& observation) { repeat(observation); });
    for (auto& [trial, running] : running_) {
      running.reported = TrialObjectives::load(map["readings"].as_map().at(std::to_string(trial)));
      running.is_unobserved = std::ranges::any_of(
          running.reported.latest, [](const auto& value) { return value.has_value(); });
    }
    return true;
  }

 private:
  struct Running {
    Observation observation;
    TrialObjectives reported;
    bool is_unobserved = false;  // the searcher has not seen the latest result
  };

  void make_presets() {
    presets_.clear();
    for (const Map& partial : spec_.points_to_evaluate) {
      presets_.push_back(layout_->preset(partial));
    }
  }

  void start_searcher(std::unique_ptr<Searcher> searcher) {
    searcher->prepare(problem_of(context_));
    description_ = searcher->describe();
    // The user's functions run only on the caller's thread.
    suggester_.emplace(std::move(searcher), constraints_.needs_config() ? nullptr : context_.wake);
    if (options_.suggests_ahead && context_.wake && !context_.is_synchronous) {
      lookahead_.emplace();
    }
    last_warm_trial_ = 0;
    for (const Evaluated& trial : options_.warm_start) {
      if (auto observation = observation_of(trial)) {
        suggester_->observe(std::move(*observation));
      }
    }
  }

  // A trial from before a range was narrowed may lie outside it.
  void show(Observation observation) {
    if (!has_new_ranges_ || is_in_ranges(*layout_, observation.point)) {
      suggester_->observe(std::move(observation));
    }
  }

  [[nodiscard]] Problem problem_of(const Context& context) const {
    Problem problem{.parameters = layout_->parameters(),
                    .objectives = context.objectives.size(),
                    .result_constraints = spec_.result_constraints.size(),
                    .budget = context.num_samples,
                    .early_stopping = context.scheduler.stops_early,
                    .allow_repeats = options_.allow_repeats || layout_->space().node().has_function,
                    .seed = context.seed,
                    .is_noisy = context.is_noisy};
    if (budget_->is_limited()) {
      problem.spent_share = [this] { return spent_share_.load(); };
    }
    if (!constraints_.empty()) {
      problem.allows = [this](const Point& point) {
        return constraints_.allows(point) &&
               (!constraints_.needs_config() ||
                constraints_.allows(build(point, proposing_).value.as_map()));
      };
    }
    return problem;
  }

  // Saved observations are loaded only by a source with the same signature.
  [[nodiscard]] std::string signature() const {
    std::string text = fmt::format("{} {} {} {}", kStateVersion, fingerprint_, family(),
                                   fmt::join(spec_.result_constraints, ";"));
    for (const Objective& objective : extractor_.objectives()) {
      text += fmt::format(" {} {}", to_string(objective.mode), objective.metric);
    }
    return text + extractor_.cost_key();
  }

  [[nodiscard]] std::string family() const {
    const Value* name = description_.find("name");
    return name != nullptr ? to_text(*name) : "";
  }

  [[nodiscard]] Sample build(const Point& point, TrialId trial, const Map& given = {}) const {
    Rng rng(seed_, static_cast<std::uint64_t>(trial));
    return layout_->build(point, rng, given);
  }

  [[nodiscard]] Map memo_of(const Point& point) const {
    Map memo;
    memo.reserve(3);
    memo.set("space", fingerprint_);
    memo.set("point", List{.items = {point.begin(), point.end()}});
    return memo;
  }

  static Proposal proposal_of(Sample sample, Map memo) {
    return {std::move(sample.value.as_map()), std::move(sample.varied), std::move(memo)};
  }

  [[nodiscard]] Proposal propose_preset(TrialId trial, const Preset& preset, std::string_view name,
                                        Entry mark) const {
    Rng rng(seed_, static_cast<std::uint64_t>(trial));
    auto drawn = constraints_.draw(rng, preset.point, preset.values);
    if (!drawn) {
      constraints_.refuse(name);
    }
    Map memo = preset.inside ? memo_of(drawn->point) : Map();
    memo.append(std::move(mark));
    return proposal_of(std::move(drawn->sample), std::move(memo));
  }

  Answer propose_suggestion(TrialId trial) {
    if (!suggester_->is_requested(trial)) {
      observe_running();
      proposing_ = trial;
      spent_share_ = budget_->spent_share();
      suggester_->request(trial, trials_ahead_of(trial));
    }
    std::optional<Suggester::Outcome> outcome = suggester_->take();
    if (!outcome) {
      return Wait{.is_working = true};
    }
    std::optional<Suggestion>& suggestion = outcome->suggestion;
    if (!suggestion) {
      is_exhausted_ = true;
      return exhausted();
    }
    if (suggestion->point.size() != layout_->parameters().size()) {
      throw Error("the searcher gave a point with the wrong number of coordinates");
    }
    if (lookahead_) {
      lookahead_->on_suggested(trial, outcome->seconds, steady_seconds());
    }
    Map memo = memo_of(suggestion->point);
    if (!suggestion->memo.is_null()) {
      memo.set("searcher", std::move(suggestion->memo));
    }
    return proposal_of(build(suggestion->point, trial), std::move(memo));
  }

  [[nodiscard]] std::int64_t trials_ahead_of(TrialId trial) const {
    // Paused trials have no worker, and under a repeater one trial here has several.
    const std::int64_t workers =
        std::min<std::int64_t>(std::ssize(running_) + 1, std::llround(budget_->workers));
    const std::int64_t depth = lookahead_ ? lookahead_->depth(workers) : 0;
    return num_samples_ ? std::clamp<std::int64_t>(*num_samples_ - trial - 1, 0, depth) : depth;
  }

  [[nodiscard]] Exhausted exhausted() const {
    return {fmt::format(
        "The search space is exhausted after {} trials: every config has been tried.", adopted_)};
  }

  // Nothing if the config lies outside the space.
  [[nodiscard]] std::optional<Observation> first_observation(TrialId trial,
                                                             const Proposal& proposal) const {
    Observation first{.trial = trial};
    const Value* space = find_path(proposal.memo, "space");
    if (space != nullptr && space->is_string() && space->as_string() == fingerprint_) {
      const Map& memo = proposal.memo.as_map();
      const std::vector<Value>& coordinates = memo["point"].as_list().items;
      first.point.resize(coordinates.size());
      std::ranges::transform(coordinates, first.point.begin(), &Value::as_double);
      if (const Value* own = memo.find("searcher")) {
        first.memo = *own;
      }
    } else if (auto point = layout_->locate(proposal.config)) {
      first.point = std::move(*point);
    } else {
      return std::nullopt;
    }
    return first;
  }

  [[nodiscard]] std::optional<Point> locate(const Evaluated& trial) const {
    return trial.experiment > 0 ? layout_->locate_earlier(trial.config)
                                : layout_->locate(trial.config);
  }

  std::optional<Observation> observation_of(const Evaluated& trial) {
    auto point = locate(trial);
    if (!point) {
      return std::nullopt;
    }
    Observation observation{.trial = --last_warm_trial_,
                            .state = trial.state == State::kRunning ? State::kStopped : trial.state,
                            .point = std::move(*point),
                            .experiment = trial.experiment};
    TrialObjectives reported;
    extractor_.read(trial.result, annotated_fidelity(trial.result), reported);
    extractor_.fill(reported, observation);
    if (observation.violations.empty() &&
        trial.violations.size() == spec_.result_constraints.size()) {
      observation.violations = trial.violations;
    }
    return observation;
  }

  void observe_running() {
    for (auto& [trial, running] : running_) {
      if (std::exchange(running.is_unobserved, false)) {
        extractor_.fill(running.reported, running.observation);
        show(running.observation);
      }
    }
  }

  void repeat(const Observation& observation) {
    if (observation.point.size() != layout_->parameters().size()) {
      throw InvalidArgument("the searcher's saved state does not fit the search space");
    }
    last_warm_trial_ = std::min(last_warm_trial_, observation.trial);
    if (observation.state != State::kRunning) {
      running_.erase(observation.trial);
    } else if (observation.trial >= 0) {
      running_.insert_or_assign(observation.trial, Running{observation});
    } else {
      return;  // a warm start's trial is never seen running
    }
    show(observation);
  }

  std::unique_ptr<Searcher> searcher_;  // until prepare hands it to the suggester
  Map description_;
  SearchSpec spec_;
  ModelOptions options_;
  std::shared_ptr<const Layout> layout_;
  Constraints constraints_;
  std::string fingerprint_;
  std::optional<Defaults> defaults_;
  std::vector<Preset> presets_;
  Context context_;
  std::optional<std::int64_t> num_samples_;  // with the added configs
  std::uint64_t seed_ = 0;
  std::shared_ptr<const Budget> budget_;
  std::atomic<double> spent_share_ = 0;  // for the searcher's thread
  ObjectiveExtractor extractor_;

  std::int64_t adopted_ = 0;
  std::int64_t presets_used_ = 0;
  TrialId last_warm_trial_ = 0;
  TrialId proposing_ = 0;
  bool is_exhausted_ = false;
  bool has_new_ranges_ = false;
  std::map<TrialId, Running> running_;
  ObservationLog log_;
  std::optional<Lookahead> lookahead_;  // if suggestions may be made ahead
  // Declared last, so that its thread ends before the members that the searcher uses are destroyed.
  std::optional<Suggester> suggester_;
};

}  // namespace

std::unique_ptr<ModelSource> make_model_source(std::unique_ptr<Searcher> searcher, SearchSpec spec,
                                               ModelOptions options) {
  if (!searcher) {
    throw InvalidArgument("the searcher is null");
  }
  return std::make_unique<SearcherSource>(std::move(searcher), std::move(spec), std::move(options));
}

}  // namespace tunewright
