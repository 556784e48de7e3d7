#include "tunewright/study.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>
#include <variant>

#include "driver/named_source.h"
#include "driver/stored_settings.h"
#include "driver/study_ranking.h"
#include "driver/validation.h"
#include "engine/ask_tell_run.h"
#include "search/outcome.h"
#include "store/remote/python_store.h"

namespace tunewright {
namespace {

Settings settings_of(const StudyOptions& options) {
  if (options.objectives.empty()) {
    throw InvalidArgument("a study needs at least one objective");
  }
  Settings settings{.trainable = "Study",
                    .objectives = options.objectives,
                    .num_samples = options.num_samples,
                    .cost_budget = options.cost_budget,
                    .cost_key = options.cost_key};
  validate({.settings = settings});
  return settings;
}

std::string directory_of(std::string_view path) {
  constexpr std::string_view kLocalScheme = "file://";
  if (is_remote(path)) {
    // The rest of the URI may hold credentials.
    throw InvalidArgument(
        fmt::format("a study's path must be a local directory, not a URI ({}://...), because each "
                    "ask and tell is "
                    "committed before it returns: store it locally, and copy it once it is closed",
                    path.substr(0, path.find("://"))));
  }
  return std::string(path.substr(path.starts_with(kLocalScheme) ? kLocalScheme.size() : 0));
}

StudyOptions completed(const StudyOptions& options) {
  return with_stored(options, directory_of(options.path));
}

RankingRules ranking_rules(const Source& source, const StudyOptions& options) {
  RankingRules rules = RankingRules::of({{"source", source.describe()}}, options.objectives);
  rules.constraints = ResultConstraints(options.result_constraints);
  return rules;
}

}  // namespace

// Checks the caller's arguments, and keeps the trials in the form that the caller reads.
class Study::Impl final : private AskTellRun::Listener {
 public:
  Impl(std::shared_ptr<Source> source, const StudyOptions& options)
      : constraints_(options.result_constraints.begin(), options.result_constraints.end()),
        ranking_(ranking_rules(*source, options)),
        options_(options) {
    if (options.confirm) {
      source = confirm_winner(std::move(source));
    }
    run_.emplace(settings_of(options), options.seed, std::move(source), options.scheduler,
                 directory_of(options.path), static_cast<Listener&>(*this));
  }

  ~Impl() override {
    try {
      close();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): every trial is committed already
    }
  }

  const StudyTrial& ask() {
    const std::variant<TrialId, Wait, Exhausted> answer = open_run().ask();
    if (std::holds_alternative<Wait>(answer)) {
      throw Error("the searcher has no config to offer until a running trial is told");
    }
    if (const auto* end = std::get_if<Exhausted>(&answer)) {
      throw SearchExhausted(
          end->notice.empty() ? fmt::format("the search has ended after {} trials", trials_.size())
                              : end->notice);
    }
    return at(std::get<TrialId>(answer));
  }

  void tell(TrialId number, Map result) {
    require_running(number);
    check(result);
    run_->complete(number, std::move(result));
  }

  void enqueue(const Map& point) { open_run().enqueue(point); }

  bool report(TrialId number, Map result) {
    require_running(number);
    check_objectives(result);
    at(number).metrics = run_->report(number, std::move(result));
    return at(number).status != Status::kRunning;
  }

  void finish(TrialId number) {
    require_running(number);
    if (at(number).metrics.empty()) {
      throw InvalidArgument(
          fmt::format("trial {} has reported nothing, so it needs a value", number));
    }
    check(at(number).metrics);
    run_->end(number);
  }

  void fail(TrialId number, const std::string& message) {
    require_running(number);
    run_->fail(number, {.message = message.substr(0, message.find('\n')), .details = message});
  }

  void abandon(TrialId number) {
    require_running(number);
    run_->abandon(number);
  }

  [[nodiscard]] const Objective& only_objective(std::string_view otherwise) const {
    const std::vector<Objective>& objectives = ranking_.rules().objectives;
    if (objectives.size() > 1) {
      throw InvalidArgument(
          fmt::format("the study has {} objectives: {}", objectives.size(), otherwise));
    }
    return objectives.front();
  }

  const StudyTrial& best() {
    const Objective& objective = only_objective(kNoSingleBest);
    if (const auto confirmed = options_.confirm ? ranking_.recommendation() : std::nullopt) {
      return at(confirmed->trial);
    }
    const std::optional<Ranked> best = ranking_.best();
    if (!best) {
      refuse_to_rank(objective);
    }
    return at(best->trial);
  }

  Recommendation recommendation() {
    const Objective& objective = only_objective(kNoSingleBest);
    std::optional<Recommendation> found = ranking_.recommendation();
    if (!found && ranking_.best()) {
      throw InvalidArgument(
          fmt::format("no config has a finite '{}' in all of its runs", objective.metric));
    }
    if (!found) {
      refuse_to_rank(objective);
    }
    found->config = at(found->trial).config;
    return std::move(*found);
  }

  void plan(std::optional<std::int64_t> trials) {
    if (run_) {
      run_->plan(trials);
    }
  }

  [[nodiscard]] const std::string& cost_key() const { return options_.cost_key; }
  [[nodiscard]] std::vector<TrialId> pareto_front() const { return ranking_.pareto_front(); }
  [[nodiscard]] const std::deque<StudyTrial>& trials() const { return trials_; }

  void close() {
    if (!run_) {
      return;
    }
    try {
      run_->close();
    } catch (...) {
      run_.reset();
      throw;
    }
    run_.reset();
  }

 private:
  static constexpr std::string_view kNoSingleBest = "there is no single best, but a Pareto front";

  [[noreturn]] void refuse_to_rank(const Objective& objective) const {
    throw InvalidArgument(fmt::format("no trial {}has a number for '{}' yet",
                                      constraints_.empty() ? "" : "that meets the constraints ",
                                      objective.metric));
  }

  void on_recalled(const Trial& running) override {
    at(running.number).metrics = running.latest_metrics();
  }

  void on_started(TrialId trial, Map config, std::int64_t seed) override {
    while (std::ssize(trials_) <= trial) {
      trials_.push_back({.number = std::ssize(trials_)});
    }
    at(trial).config = std::move(config);
    at(trial).seed = seed;
  }

  void on_finished(const Trial& trial) override {
    StudyTrial& shown = at(trial.number);
    const Candidate& candidate = ranking_.add(trial);
    shown.status = trial.state.status;
    shown.metrics = trial.latest_metrics();
    shown.was_stopped = trial.state.reason == EndReason::kScheduler;
    if (shown.was_stopped || observed_as(trial.state.reason) == Observation::State::kCompleted) {
      shown.values = candidate.values;
      shown.is_feasible = candidate.is_feasible;
    }
  }

  StudyTrial& at(TrialId number) { return trials_[static_cast<std::size_t>(number)]; }

  AskTellRun& open_run() {
    if (!run_) {
      throw Error("the study is closed");
    }
    return *run_;
  }

  void require_running(TrialId number) {
    open_run();
    if (number < 0 || number >= std::ssize(trials_)) {
      throw InvalidArgument(fmt::format("the study has no trial {}", number));
    }
    if (at(number).status != Status::kRunning) {
      throw InvalidArgument(
          fmt::format("trial {} has already ended{}", number,
                      at(number).was_stopped ? ": the scheduler stopped it" : ""));
    }
  }

  void check_objectives(const Map& result) const {
    for (const Objective& objective : ranking_.rules().objectives) {
      if (!result.number(objective.metric)) {
        throw InvalidArgument(fmt::format("the result has no number for '{}'", objective.metric));
      }
    }
  }

  void check(const Map& result) const {
    check_objectives(result);
    if (const double cost = result.number(options_.cost_key).value_or(-1);
        options_.cost_budget && !(cost >= 0 && std::isfinite(cost))) {
      throw InvalidArgument(fmt::format(
          "the study has a cost budget, so each result needs a finite '{}' of at least 0",
          options_.cost_key));
    }
    for (const Expression& constraint : constraints_) {
      if (!constraint.violation(result)) {
        throw InvalidArgument(
            fmt::format("the result lacks what the constraint \"{}\" reads", constraint.text()));
      }
    }
  }

  std::vector<Expression> constraints_;
  StudyRanking ranking_;
  StudyOptions options_;
  std::deque<StudyTrial> trials_;
  std::optional<AskTellRun> run_;  // empty once the study is closed
};

Study::Study(const Space& space, const StudyOptions& options) : Study(space, nullptr, options) {}

Study::Study(const Space& space, std::unique_ptr<Searcher> searcher, const StudyOptions& options)
    : Study(make_source(space, completed(options), std::move(searcher)), completed(options)) {}

Study::Study(std::shared_ptr<Source> source, const StudyOptions& options)
    : impl_(std::make_unique<Impl>(std::move(source),
                                   with_stored_spending(options, directory_of(options.path)))) {}

Study::~Study() = default;
Study::Study(Study&&) noexcept = default;
Study& Study::operator=(Study&&) noexcept = default;

const StudyTrial& Study::ask() { return impl_->ask(); }

void Study::tell(TrialId trial, double value) {
  Map result;
  result.set(impl_->only_objective("tell it a value for each").metric, value);
  impl_->tell(trial, std::move(result));
}

void Study::tell(TrialId trial, double value, double cost) {
  Map result{{cost_key(), cost}};
  result.set(impl_->only_objective("tell it a value for each").metric, value);
  impl_->tell(trial, std::move(result));
}

void Study::tell(TrialId trial, const Map& result) { impl_->tell(trial, result); }

void Study::tell(TrialId trial) { impl_->finish(trial); }

void Study::enqueue(const Map& point) { impl_->enqueue(point); }

bool Study::report(TrialId trial, double value) {
  return report(trial, Map{{impl_->only_objective("report a value for each").metric, value}});
}

bool Study::report(TrialId trial, const Map& result) { return impl_->report(trial, result); }

void Study::fail(TrialId trial, const std::string& message) { impl_->fail(trial, message); }

void Study::abandon(TrialId trial) { impl_->abandon(trial); }

const StudyTrial& Study::best() const { return impl_->best(); }

Recommendation Study::recommendation() const { return impl_->recommendation(); }

void Study::plan(std::optional<std::int64_t> trials) { impl_->plan(trials); }

const std::string& Study::cost_key() const { return impl_->cost_key(); }

std::vector<TrialId> Study::pareto_front() const { return impl_->pareto_front(); }

const std::deque<StudyTrial>& Study::trials() const { return impl_->trials(); }

void Study::close() { impl_->close(); }

}  // namespace tunewright
