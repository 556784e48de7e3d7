#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "model/result_constraints.h"
#include "search/confirm/leader_priors.h"
#include "search/confirm/trial_ledger.h"
#include "search/sources.h"

namespace tunewright {
namespace {

// So many identical repeats show that there is no noise. Fewer may agree by chance.
constexpr double kIdenticalRepeats = 3;
constexpr double kRunsOfDefaults = 2;
// The last reruns of parallel workers start so many trainings before the end of a budget.
constexpr double kLastRounds = 2;
// Without a known end, reruns are mixed in after so many trials, and take up to this share.
constexpr double kFirstSteadyTrial = 12;
constexpr double kSteadyShare = 0.25;
// The share at the end of a run that reruns may take. It grows with each trial past a short search.
constexpr double kShortSearch = 30;
constexpr double kLeastReserve = 0.2;
constexpr double kGreatestReserve = 0.4;
constexpr double kReserveGrowth = 0.003;

// Reruns keep the numbering of the inner source, which adopts them too: a model learns from them.
class ConfirmSource final : public Source {
 public:
  ConfirmSource(std::shared_ptr<Source> source, std::optional<FullLength> full_length)
      : source_(std::move(source)), full_length_(std::move(full_length)) {}

  void prepare(const Context& context) override {
    require_suitable(context);
    context_ = context;
    context_.is_noisy = true;
    source_->prepare(context_);
    const Map definition{{"source", source_->describe()}};
    constraints_ = ResultConstraints(definition);
    keys_ = constraints_.metrics();
    keys_.push_back(objective().metric);
    if (context.budget->is_limited()) {
      keys_.push_back(context.budget->learnt_key());
    }
    if (const Value* space = definition.find_flat("source/space"); space && space->is_map()) {
      layout_ = config_layout(Space::from_description(*space));
    }
    total_ = source_->total();
    if (layout_ && !layout_->axes().empty() && total_ && context.num_samples > 0) {
      first_rerun_ = *total_ / *context.num_samples;  // every point of a grid runs once
    }
  }

  [[nodiscard]] std::optional<std::int64_t> total() const override {
    return is_over_ ? ledger_.totals().trials : total_;
  }
  [[nodiscard]] bool is_adaptive() const override { return source_->is_adaptive(); }

  [[nodiscard]] Source* inner() const override { return source_.get(); }

  void set_samples(std::optional<std::int64_t> num_samples, std::int64_t added) override {
    source_->set_samples(num_samples, added);
    total_ = num_samples
                 ? std::optional((*num_samples * std::max<std::int64_t>(first_rerun_, 1)) + added)
                 : std::nullopt;
    is_over_ = false;
  }

  void set_ranges(const Map& ranges) override {
    source_->set_ranges(ranges);
    layout_ = config_layout(space_of(*source_));
    priors_data_.clear();
  }

  Answer propose_closing() override {
    const auto& totals = ledger_.totals();
    const bool is_spent =
        (total_ && totals.trials >= *total_) ||
        static_cast<double>(totals.reruns) >= kGreatestReserve * static_cast<double>(totals.trials);
    std::optional<Answer> rerun = is_spent ? std::nullopt : weigh_rerun(true);
    return rerun ? std::move(*rerun) : Exhausted{};
  }

  Answer propose(TrialId trial, const std::string& trial_id) override {
    if (total_ && trial >= *total_) {
      return Exhausted{};
    }
    // A suggestion that is under way is taken up before anything else is weighed.
    if (trial != awaited_ && trial >= first_rerun_) {
      if (std::optional<Answer> answer = weigh_rerun(false)) {
        return std::move(*answer);
      }
    }
    Answer answer = source_->propose(trial, trial_id);
    const auto* wait = std::get_if<Wait>(&answer);
    awaited_ = wait != nullptr && wait->is_working ? trial : -1;
    if (std::holds_alternative<Exhausted>(answer)) {
      std::optional<Answer> rerun = weigh_rerun(true);
      is_over_ = !rerun;
      return rerun ? std::move(*rerun) : answer;
    }
    return answer;
  }

  void adopt(TrialId trial, const std::string& trial_id, const Proposal& proposal) override {
    is_over_ = false;
    ledger_.add(trial, proposal);
    source_->adopt(trial, trial_id, proposal);
  }

  void on_result(TrialId trial, const Map& result,
                 const std::optional<Fidelity>& fidelity) override {
    note(trial, result);
    source_->on_result(trial, result, fidelity);
  }
  void on_pause(TrialId trial, bool paused) override { source_->on_pause(trial, paused); }

  void on_end(TrialId trial, Observation::State state, const Map& result) override {
    if (const Map* latest = note(trial, result)) {
      const bool is_stopped = state == Observation::State::kStopped;
      const bool is_complete = state == Observation::State::kCompleted ||
                               (is_stopped && full_length_ && full_length_->is_reached_by(result));
      const std::optional<double> value = latest->number(objective().metric);
      using enum TrialLedger::Ending;
      ledger_.end(
          trial,
          value && is_complete ? std::optional(-score_of(*value, objective().mode)) : std::nullopt,
          is_complete  ? kComplete
          : is_stopped ? kStoppedEarly
                       : kOther,
          constraints_.are_met_by(*latest));
    }
    source_->on_end(trial, state, result);
  }

  [[nodiscard]] Map describe() const override {
    Map description = source_->describe();
    description.set("confirm", true);
    return description;
  }

  [[nodiscard]] Value save() const override {
    Map state{{"confirm", ledger_.save()}};
    state.set("source", source_->save());
    return state;
  }

  bool load(const Value& state) override {
    const Value* ledger = find_path(state, "confirm");
    if (ledger == nullptr || !source_->load(state.as_map().at("source"))) {
      return false;
    }
    ledger_ = TrialLedger::load(*ledger);
    return true;
  }

 private:
  [[nodiscard]] const Objective& objective() const { return context_.objectives.front(); }

  void require_suitable(const Context& context) const {
    if (context.objectives.size() != 1) {
      throw InvalidArgument(fmt::format("confirm needs one metric with its mode, but there are {}",
                                        context.objectives.size()));
    }
    if (context.scheduler.changes_configs) {
      throw InvalidArgument(
          "confirm cannot rerun a config under a scheduler that changes configs, such as "
          "population based training");
    }
    if (source_->describe().number("repeat") > 1) {
      throw InvalidArgument(
          "confirm decides itself how often a config runs: leave out repeat or the Repeater");
    }
  }

  // Returns the trial's latest values, or null if it is not live.
  const Map* note(TrialId trial, const Map& result) {
    TrialLedger::Record* record = ledger_.find_live(trial);
    if (record == nullptr) {
      return nullptr;
    }
    for (const std::string& key : keys_) {
      if (const Value* value = result.find_flat(key)) {
        record->latest.set(key, *value);
      }
    }
    return &record->latest;
  }

  // What is left of the budget, in runs of a leader and as a share. Nothing without a limit.
  struct Remainder {
    double runs = 0;
    double share = 0;
    bool is_of_trials = false;  // rather than of time or cost
  };

  [[nodiscard]] std::optional<Remainder> remainder(const Evidence& evidence) const {
    const Budget& budget = *context_.budget;
    const auto trials = static_cast<double>(ledger_.totals().trials);
    std::optional<Remainder> left;
    if (const std::optional<std::int64_t> end = total_ ? total_ : budget.planned_trials;
        end > ledger_.totals().trials) {
      const auto count = static_cast<double>(*end);
      left = {count - trials, 1 - (trials / count), true};
    }
    if (const double spent = budget.spent_share(); budget.is_limited()) {
      double runs = spent > 0 ? trials * (1 - spent) / spent : HUGE_VAL;
      if (const double cost = leaders_cost(evidence); cost > 0) {
        const double whole = budget.cost ? *budget.cost : *budget.seconds * budget.workers;
        // While a rerun trains, every other worker spends as much.
        runs = ((1 - spent) * whole / cost) - (kLastRounds * (budget.workers - 1));
      }
      if (!left || 1 - spent < left->share) {
        left = {runs, 1 - spent};
      }
    }
    return left;
  }

  [[nodiscard]] double leaders_cost(const Evidence& evidence) const {
    const auto best = std::ranges::min_element(evidence.configs(), {}, [](const ConfigRuns& each) {
      return each.is_eligible() ? each.all.mean : HUGE_VAL;
    });
    return best == evidence.configs().end()
               ? 0
               : ledger_.at(best->first).latest.number(context_.budget->learnt_key()).value_or(0);
  }

  [[nodiscard]] double fewest_reruns() const {
    return kIdenticalRepeats + (ledger_.has_defaults() ? kRunsOfDefaults : 0);
  }

  // Whether the next trial falls in the part of the run that reruns may take.
  [[nodiscard]] bool is_in_reserve(const std::optional<Remainder>& left) const {
    const auto trials = static_cast<double>(ledger_.totals().trials);
    if (!left) {
      return static_cast<double>(ledger_.totals().reruns) <
             kSteadyShare * (trials - kFirstSteadyTrial + 1);
    }
    // A short search is still improving at its end, so it gives up less.
    const double length = trials / std::max(1 - left->share, 1e-9);
    const double share = std::clamp(kLeastReserve + (kReserveGrowth * (length - kShortSearch)),
                                    kLeastReserve, kGreatestReserve);
    const double fewest = fewest_reruns();
    // A caller who plans a few trials at a time is always near an end.
    if (left->is_of_trials && static_cast<double>(ledger_.totals().reruns) >=
                                  std::max(std::round(share * length), fewest)) {
      return false;
    }
    // A rerun is a full training, and so costs as much as several trials that are stopped early.
    const bool counts_cheap_trials = left->is_of_trials && context_.scheduler.stops_early;
    const double discount = counts_cheap_trials
                                ? static_cast<double>(ledger_.totals().complete_searches) /
                                      (trials - static_cast<double>(ledger_.totals().reruns))
                                : 1;
    return left->share <= (discount * share) + 1e-9 || (left->runs <= fewest && left->share < 0.5);
  }

  // A rerun, a wait for the results that the decision needs, or nothing to go on with the search.
  std::optional<Answer> weigh_rerun(bool is_search_over) {
    const Evidence evidence(ledger_.measurements());
    const Noise& noise = evidence.noise();
    const std::optional<Remainder> left = remainder(evidence);
    if (!is_search_over && !is_in_reserve(left)) {
      return std::nullopt;
    }
    if (ledger_.were_defaults_stopped()) {
      return rerun_of(0, {});
    }
    if (noise.variance == 0 && noise.freedom >= kIdenticalRepeats) {
      return std::nullopt;
    }
    const bool may_wait = context_.can_wait && (left || is_search_over);
    const bool needs_all = is_search_over || (left && left->is_of_trials &&
                                              (may_pause() || left->runs <= fewest_reruns()));
    if (may_wait && (awaits_search(needs_all) || would_starve_reruns(evidence))) {
      return Wait{};
    }
    if (std::optional<Proposal> rerun = needs_probe(noise)
                                            ? next_probe(evidence)
                                            : next_in_race(evidence, left, is_search_over)) {
      return std::move(*rerun);
    }
    const bool awaits_reruns = running_reruns() > 0 && (noise.variance == 0 || is_search_over);
    return may_wait && awaits_reruns ? std::optional<Answer>(Wait{}) : std::nullopt;
  }

  [[nodiscard]] double running_reruns() const {
    return static_cast<double>(ledger_.count_live(true));
  }

  // Whether a further trial would use up the cost that the running reruns need to finish.
  [[nodiscard]] bool would_starve_reruns(const Evidence& evidence) const {
    const Budget& budget = *context_.budget;
    const double running = running_reruns();
    return budget.cost && running > 0 &&
           (running + 1) * leaders_cost(evidence) > *budget.cost - budget.spent_cost;
  }

  // Whether too few reruns have started to measure the noise.
  [[nodiscard]] bool needs_probe(const Noise& noise) const {
    const double probes = noise.variance == 0 ? kIdenticalRepeats
                          : static_cast<double>(ledger_.totals().trials) > kShortSearch ? 2
                                                                                        : 1;
    return noise.freedom + running_reruns() < probes;
  }

  std::optional<Proposal> next_probe(const Evidence& evidence) {
    const Race race(evidence, priors(evidence), ledger_.attempts());
    const auto config =
        race.probe(evidence.noise().freedom + running_reruns() + 1 >= kIdenticalRepeats);
    return config ? std::optional(rerun_of(*config, race.priors())) : std::nullopt;
  }

  // With a known end, the race is run as late as it can be.
  std::optional<Proposal> next_in_race(const Evidence& evidence,
                                       const std::optional<Remainder>& left, bool is_search_over) {
    const TrialLedger::Totals& totals = ledger_.totals();
    const double runs_left = left ? left->runs : HUGE_VAL;
    const bool is_timed = left && !is_search_over;
    if (evidence.noise().variance == 0 ||
        (is_timed && runs_left > Race::most_wanted_runs(static_cast<double>(totals.reruns)))) {
      return std::nullopt;
    }
    const Race race(evidence, priors(evidence), ledger_.attempts());
    const double wanted = race.wanted_runs();
    const bool has_room = left || totals.reruns < totals.trials * 4 / 5;
    const bool is_due = is_timed ? runs_left <= wanted : wanted > 0 && has_room;
    const auto config = is_due ? race.next(std::min(runs_left, wanted)) : std::nullopt;
    return config ? std::optional(rerun_of(*config, race.priors())) : std::nullopt;
  }

  [[nodiscard]] bool may_pause() const { return context_.scheduler.limits_running_only; }

  // The leaders are not known while much of the search is still running.
  [[nodiscard]] bool awaits_search(bool needs_all) const {
    const std::int64_t live = ledger_.count_live(false);
    return needs_all ? live > 0 : !may_pause() && 3 * live > ledger_.totals().trials;
  }

  // The priors take a model's fit, and most results of a long search change none of its data.
  const std::vector<Belief>& priors(const Evidence& evidence) {
    std::vector<std::pair<TrialId, double>> data{{-1, evidence.noise().variance}};
    for (const ConfigRuns& config : evidence.configs()) {
      if (config.is_complete && config.is_eligible()) {
        data.emplace_back(config.first, config.all.mean);
      }
    }
    if (data != priors_data_) {
      const auto point_of = [&](TrialId trial) {
        return layout_ ? layout_->locate(ledger_.at(trial).proposal.config) : std::nullopt;
      };
      priors_ = leader_priors(evidence, layout_ ? layout_->parameters() : std::vector<Parameter>(),
                              point_of);
      priors_data_ = std::move(data);
    }
    return priors_;
  }

  [[nodiscard]] Proposal rerun_of(TrialId config, const std::vector<Belief>& priors) const {
    Proposal proposal = ledger_.at(config).proposal;
    Map memo;
    for (const std::string_view key :
         std::to_array<std::string_view>({"space", "point", kDefaultsKey})) {
      if (const Value* value = find_path(proposal.memo, key)) {
        memo.set(key, *value);
      }
    }
    memo.set(kRerunKey, Rerun{config, ledger_.next_round(config), full_length_, priors}.to_value());
    proposal.memo = std::move(memo);
    return proposal;
  }

  std::shared_ptr<Source> source_;
  std::optional<FullLength> full_length_;
  Context context_;
  ResultConstraints constraints_;
  std::vector<std::string> keys_;
  std::shared_ptr<const Layout> layout_;  // null if the source does not describe a space
  std::optional<std::int64_t> total_;
  TrialId first_rerun_ = 0;

  TrialLedger ledger_;
  std::vector<Belief> priors_;
  std::vector<std::pair<TrialId, double>> priors_data_;  // the noise, then each config's mean
  TrialId awaited_ = -1;
  bool is_over_ = false;
};

}  // namespace

std::unique_ptr<Source> confirm_winner(std::shared_ptr<Source> source,
                                       std::optional<FullLength> full_length) {
  return std::make_unique<ConfirmSource>(std::move(source), std::move(full_length));
}

}  // namespace tunewright
