#include "tunewright/study.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "driver/named_source.h"
#include "driver/study_journal.h"
#include "driver/validation.h"
#include "engine/definition.h"
#include "engine/naming.h"
#include "search/numerics/pareto.h"
#include "search/outcome.h"
#include "search/sources.h"

namespace tunewright {
namespace {

using State = Observation::State;

Settings settings_of(const StudyOptions& options) {
  if (options.objectives.empty()) {
    throw InvalidArgument("a study needs at least one objective");
  }
  Settings settings{
      .trainable = "Study", .objectives = options.objectives, .num_samples = options.num_samples};
  validate({.settings = settings});
  settings.resources = Resources();  // only now: a run would refuse this without num_samples
  begin_experiment(settings, options.seed);
  return settings;
}

}  // namespace

class Study::Impl {
 public:
  Impl(std::shared_ptr<Source> source, const StudyOptions& options)
      : settings_(settings_of(options)),
        constraints_(options.result_constraints.begin(), options.result_constraints.end()),
        source_(std::move(source)) {
    if (!options.path.empty() && Store::exists(options.path)) {
      journal_.emplace(options.path, settings_);
    }
    source_->prepare({.objectives = settings_.objectives,
                      .num_samples = settings_.num_samples,
                      .seed = settings_.seed});
    // A new directory is made only once the arguments have been accepted.
    if (!options.path.empty() && !journal_) {
      journal_.emplace(options.path, settings_);
    }
    if (journal_) {
      journal_->open(source_, [&](const Trial& trial) { recall(trial); });
    }
  }

  ~Impl() {
    try {
      close();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): every trial is committed already
    }
  }

  const StudyTrial& ask() {
    require_open();
    const TrialId number = std::ssize(trials_);
    const std::string id = trial_id(settings_, number, source_->is_adaptive());
    Answer answer = source_->propose(number, id);
    if (std::holds_alternative<Wait>(answer)) {
      throw Error("the searcher has no config to offer until a running trial is told");
    }
    if (const auto* end = std::get_if<Exhausted>(&answer)) {
      throw SearchExhausted(end->notice.empty()
                                ? fmt::format("the search has ended after {} trials", number)
                                : end->notice);
    }
    if (journal_) {
      journal_->create(number, source_->is_adaptive(), std::get<Proposal>(answer));
    }
    return add(id, std::get<Proposal>(std::move(answer)));
  }

  void tell(TrialId number, const Map& result) {
    StudyTrial& trial = running(number);
    check(result);
    if (journal_) {
      journal_->complete(number, result);
    }
    end(trial, State::kCompleted, result);
  }

  void give_up(TrialId number, const std::optional<std::string>& failure) {
    StudyTrial& trial = running(number);
    if (journal_) {
      failure ? journal_->fail(number, *failure) : journal_->abandon(number);
    }
    end(trial, failure ? State::kFailed : State::kAbandoned, {});
  }

  [[nodiscard]] const Objective& only_objective(std::string_view otherwise) const {
    if (settings_.objectives.size() > 1) {
      throw InvalidArgument(
          fmt::format("the study has {} objectives: {}", settings_.objectives.size(), otherwise));
    }
    return settings_.objectives.front();
  }

  [[nodiscard]] const StudyTrial& best() const {
    const Objective& objective = only_objective("there is no single best, but a Pareto front");
    if (best_ == nullptr) {
      throw InvalidArgument(fmt::format("no trial {}has a number for '{}' yet",
                                        constraints_.empty() ? "" : "that meets the constraints ",
                                        objective.metric));
    }
    return *best_;
  }

  [[nodiscard]] std::vector<TrialId> pareto_front() const {
    std::vector<TrialId> numbers;
    std::vector<std::vector<double>> losses;
    for (const StudyTrial& trial : trials_) {
      if (competes(trial)) {
        numbers.push_back(trial.number);
        std::ranges::transform(trial.values, settings_.objectives,
                               std::back_inserter(losses.emplace_back()),
                               [](double value, const Objective& objective) {
                                 return -score_of(value, objective.mode);
                               });
      }
    }
    std::vector<TrialId> front;
    if (!numbers.empty()) {
      const auto fronts = pareto_fronts(std::vector<Losses>(losses.begin(), losses.end()), 1);
      for (const std::size_t index : fronts.front()) {
        front.push_back(numbers[index]);
      }
    }
    std::ranges::sort(front);
    return front;
  }

  [[nodiscard]] const std::deque<StudyTrial>& trials() const { return trials_; }

  void close() {
    if (std::exchange(is_closed_, true) || !journal_) {
      return;
    }
    try {
      journal_->close();
    } catch (const Error&) {
      journal_.reset();
      throw;
    }
    journal_.reset();
  }

 private:
  void require_open() const {
    if (is_closed_) {
      throw Error("the study is closed");
    }
  }

  StudyTrial& running(TrialId number) {
    require_open();
    if (number < 0 || number >= std::ssize(trials_)) {
      throw InvalidArgument(fmt::format("the study has no trial {}", number));
    }
    StudyTrial& trial = trials_[static_cast<std::size_t>(number)];
    if (trial.status != Status::kRunning) {
      throw InvalidArgument(fmt::format("trial {} has already ended", number));
    }
    return trial;
  }

  void check(const Map& result) const {
    for (const Objective& objective : settings_.objectives) {
      if (!result.number(objective.metric)) {
        throw InvalidArgument(fmt::format("the result has no number for '{}'", objective.metric));
      }
    }
    for (const Expression& constraint : constraints_) {
      if (!constraint.violation(result)) {
        throw InvalidArgument(
            fmt::format("the result lacks what the constraint \"{}\" reads", constraint.text()));
      }
    }
  }

  StudyTrial& add(const std::string& id, Proposal proposal) {
    const TrialId number = std::ssize(trials_);
    source_->adopt(number, id, proposal);
    return trials_.emplace_back(StudyTrial{.number = number, .config = std::move(proposal.config)});
  }

  void end(StudyTrial& trial, State state, const Map& result) {
    trial.status = state == State::kFailed ? Status::kError : Status::kTerminated;
    if (state == State::kCompleted) {
      for (const Objective& objective : settings_.objectives) {
        trial.values.push_back(result.number(objective.metric).value_or(NAN));
      }
      trial.is_feasible = meets_all(constraints_, result);
      if (competes(trial) && (best_ == nullptr || beats(trial, *best_))) {
        best_ = &trial;
      }
    }
    source_->on_end(trial.number, state, result);
  }

  void recall(const Trial& stored) {
    if (stored.is_finished()) {
      end(running(stored.number), observed_as(stored.state.reason), *stored.last_result);
    } else {
      add(stored.plan.id, {stored.plan.config, stored.plan.varied, stored.plan.memo});
    }
  }

  static bool competes(const StudyTrial& trial) {
    return trial.is_feasible && !trial.values.empty() &&
           std::ranges::none_of(trial.values, [](double value) { return std::isnan(value); });
  }

  [[nodiscard]] bool beats(const StudyTrial& trial, const StudyTrial& other) const {
    const Mode mode = settings_.objectives.front().mode;
    const double score = score_of(trial.values.front(), mode);
    const double other_score = score_of(other.values.front(), mode);
    return score > other_score || (score == other_score && trial.number < other.number);
  }

  Settings settings_;
  std::vector<Expression> constraints_;
  std::shared_ptr<Source> source_;
  std::optional<StudyJournal> journal_;
  std::deque<StudyTrial> trials_;
  const StudyTrial* best_ = nullptr;
  bool is_closed_ = false;
};

Study::Study(const Space& space, const StudyOptions& options)
    : Study(make_source(space, options), options) {}

Study::Study(const Space& space, std::unique_ptr<Searcher> searcher, const StudyOptions& options)
    : Study(make_source(space, options, std::move(searcher)), options) {}

Study::Study(std::shared_ptr<Source> source, const StudyOptions& options)
    : impl_(std::make_unique<Impl>(std::move(source), options)) {}

Study::~Study() = default;
Study::Study(Study&&) noexcept = default;
Study& Study::operator=(Study&&) noexcept = default;

const StudyTrial& Study::ask() { return impl_->ask(); }

void Study::tell(TrialId trial, double value) {
  Map result;
  result.set(impl_->only_objective("tell it a value for each").metric, value);
  impl_->tell(trial, result);
}

void Study::tell(TrialId trial, const Map& result) { impl_->tell(trial, result); }

void Study::fail(TrialId trial, const std::string& message) { impl_->give_up(trial, message); }

void Study::abandon(TrialId trial) { impl_->give_up(trial, std::nullopt); }

void Study::optimize(const std::function<Value(const Map& config)>& objective,
                     std::int64_t trials) {
  for (std::int64_t done = 0; done < trials; ++done) {
    const StudyTrial* trial = nullptr;
    try {
      trial = &ask();
    } catch (const SearchExhausted&) {
      return;
    }
    try {
      const Value outcome = objective(trial->config);
      outcome.is_map() ? tell(trial->number, outcome.as_map())
                       : tell(trial->number, outcome.as_double());
    } catch (const std::exception& error) {
      if (trial->status == Status::kRunning) {
        fail(trial->number, error.what());
      }
      throw;
    }
  }
}

const StudyTrial& Study::best() const { return impl_->best(); }

std::vector<TrialId> Study::pareto_front() const { return impl_->pareto_front(); }

const std::deque<StudyTrial>& Study::trials() const { return impl_->trials(); }

void Study::close() { impl_->close(); }

}  // namespace tunewright
