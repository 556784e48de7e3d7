#include "analysis/trial_frame.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "analysis/text.h"
#include "analysis/winner.h"
#include "base/random.h"
#include "base/values.h"
#include "model/keys.h"
#include "model/space/layout.h"

namespace tunewright::analysis {
namespace {

constexpr std::size_t kTrialsPerReading = 256;
constexpr std::size_t kMaxColumns = 200;
constexpr std::size_t kLongestCell = 200;
constexpr std::size_t kMaxCachedPoints = 2'000'000;

// Trials mostly have the same keys in the same order, so the search starts at `next`.
template <typename Cell>
Column<Cell>* column_for(std::vector<Column<Cell>>& columns, std::string_view name,
                         std::size_t rows, std::size_t& next) {
  for (std::size_t tried = 0; tried < columns.size(); ++tried) {
    const std::size_t index = (next + tried) % columns.size();
    if (columns[index].name == name) {
      next = index + 1;
      return &columns[index];
    }
  }
  if (columns.size() >= kMaxColumns) {
    return nullptr;
  }
  return &columns.emplace_back(std::string(name), std::vector<Cell>(rows));
}

Value cell_of(const Value& value) {
  if (value.number()) {
    return value;
  }
  // Long values that begin alike must stay separate categories.
  const std::string text = to_text(value);
  return text.size() <= kLongestCell ? text
                                     : fmt::format("{} #{:04x}", shortened(text, kLongestCell),
                                                   std::hash<std::string>()(text) & 0xFFFFU);
}

std::vector<Parameter> ranges_in(const Value& space) {
  try {
    std::vector<Parameter> ranges = Layout(Space::from_description(space)).parameters();
    std::erase_if(ranges, [](const Parameter& parameter) {
      return parameter.kind != Parameter::Kind::kFloat &&
             parameter.kind != Parameter::Kind::kInteger;
    });
    return ranges;
  } catch (const InvalidArgument&) {
    return {};  // a later release's kind of space: the trials' values stand in for it
  }
}

}  // namespace

bool is_sampled(TrialId number, std::size_t wanted, std::size_t total) {
  return wanted >= total ||
         Rng(0, number).chance(static_cast<double>(wanted) / static_cast<double>(total));
}

TrialFrame::TrialFrame(const Experiment& experiment, std::size_t most_trials)
    : experiment_(experiment) {
  if (most_trials == kAll) {
    update();
    return;
  }
  read_definition();
  const std::vector<Sequence> revisions = experiment.revisions();
  std::vector<TrialId> numbers;
  for (TrialId number = 0; number < std::ssize(revisions); ++number) {
    if (is_sampled(number, most_trials, revisions.size())) {
      numbers.push_back(number);
    }
  }
  read(numbers, revisions, false);
}

void TrialFrame::update() {
  confirmed_.reset();
  read_definition();
  const std::vector<Sequence> revisions = experiment_.revisions();
  std::vector<TrialId> numbers;
  for (std::size_t row = 0; row < revisions.size(); ++row) {
    // A trial that has not ended also changes when its driver comes or goes.
    if (row >= rows_.size() || rows_[row].revision != revisions[row] ||
        !has_ended(rows_[row].outcome)) {
      numbers.push_back(static_cast<TrialId>(row));
    }
  }
  read(numbers, revisions, true);
}

void TrialFrame::read_definition() {
  definition_ = experiment_.definition();
  rules_ = RankingRules::of(definition_, {});
  outcome_rules_ = OutcomeRules(definition_);
  const Value* key = scheduler_setting(definition_, "time_attr");
  progress_key_ = key != nullptr && key->is_string() ? key->as_string() : keys::kIteration;
  const Value* scheduler = scheduler_setting(definition_, "name");
  is_population_ = scheduler_setting(definition_, "perturbation_interval") != nullptr ||
                   (scheduler != nullptr && *scheduler == Value("pbt_replay"));
  if (const Value* space = definition_.find_flat("source/space")) {
    ranges_ = ranges_in(*space);
  }
  for (const Objective& objective : experiment_.objectives()) {
    std::size_t next = 0;
    column_for(metrics_, objective.metric, rows_.size(), next);
  }
}

void TrialFrame::read(std::span<const TrialId> numbers, std::span<const Sequence> revisions,
                      bool by_number) {
  rows_.resize(by_number ? revisions.size() : numbers.size());
  for (ParameterColumn& column : parameters_) {
    column.cells.resize(rows_.size());
  }
  for (MetricColumn& column : metrics_) {
    column.cells.resize(rows_.size());
  }
  for (std::size_t done = 0; done < numbers.size();) {
    const std::size_t count = std::min(kTrialsPerReading, numbers.size() - done);
    for (const Trial& trial : experiment_.trials(numbers.subspan(done, count))) {
      const TrialId number = numbers[done];
      const std::size_t row = by_number ? number : done;
      fill(row, trial);
      rows_[row].number = number;
      rows_[row].revision = revisions[number];
      ++done;
    }
  }
  assign_outcomes(revisions.empty() ? 0 : std::ranges::max(revisions));
}

void TrialFrame::fill(std::size_t row, const Trial& trial) {
  const TrialState& state = trial.state;
  const double progress = trial.latest(progress_key_).value_or(static_cast<double>(state.position));
  Candidate candidate = candidate_of(rules_, trial);
  TrialRow& filled = rows_[row] = {.id = trial.plan.id,
                                   .status = state.status,
                                   .reason = state.reason,
                                   .is_feasible = candidate.is_feasible,
                                   .constrained = std::move(candidate.constrained),
                                   .results = state.position,
                                   .attempts = state.attempt,
                                   .worker = state.placement.slot,
                                   .progress = progress,
                                   .length = outcome_rules_.length_of(trial),
                                   .started_at = state.started_at,
                                   .changed_at = trial.changed_at,
                                   .run_time_s = state.run_time_s};
  if (state.status == Status::kError && trial.failure) {
    filled.error = shortened(trial.failure->message, kLongestCell);
    filled.is_outside_failure = trial.failure->kind >= Failure::Kind::kLost;
  }

  for (ParameterColumn& column : parameters_) {
    column.cells[row].reset();
  }
  std::size_t next = 0;
  for (const Entry& entry : trial.plan.varied) {
    if (ParameterColumn* column = column_for(parameters_, entry.key, rows_.size(), next)) {
      column->cells[row] = cell_of(entry.value);
    }
  }
  for (MetricColumn& column : metrics_) {
    column.cells[row] = keys::is_automatic(column.name) ? trial.latest(column.name) : std::nullopt;
  }
  const auto set_metric = [&](std::string_view key, const Value& value) {
    const std::optional<double> number = value.number();
    if (number && !keys::is_automatic(key) && !key.starts_with("config/")) {
      if (MetricColumn* column = column_for(metrics_, key, rows_.size(), next)) {
        column->cells[row] = number;
      }
    }
  };
  for_each_flat(trial.earlier_values, set_metric);
  for_each_flat(*trial.last_result, set_metric);
}

void TrialFrame::assign_outcomes(Sequence revision) {
  double longest = 0;
  for (const TrialRow& trial : rows_) {
    longest = std::max(longest, trial.length);
  }
  for (TrialRow& trial : rows_) {
    const TrialOutcome outcome =
        outcome_rules_.outcome_of(trial.status, trial.reason, trial.length, longest);
    if (std::exchange(trial.outcome, outcome) != outcome) {
      trial.outcome_revision = revision;
    }
  }
}

std::size_t TrialFrame::row_of(TrialId number) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(rows_, number, {}, &TrialRow::number) -
                                  rows_.begin());
}

std::vector<Candidate> TrialFrame::candidates(const RankingRules& rules) const {
  std::vector<Candidate> candidates;
  candidates.reserve(rows_.size());
  for (const TrialRow& trial : rows_) {
    candidates.push_back({.trial = trial.number,
                          .is_feasible = trial.is_feasible,
                          .has_failed = trial.outcome == TrialOutcome::kFailed,
                          .is_completed = trial.outcome == TrialOutcome::kCompleted,
                          .constrained = trial.constrained});
  }
  for (const Objective& objective : rules.objectives) {
    const MetricColumn* column = metric(objective.metric);
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      candidates[row].values.push_back(column != nullptr ? column->cells[row].value_or(NAN) : NAN);
    }
  }
  return candidates;
}

std::vector<Ranked> TrialFrame::ranking(const Objective& objective, std::size_t count) const {
  RankingRules rules = RankingRules::of(definition_, {objective});
  if (confirms(definition_) && experiment_.objectives() == std::vector{objective}) {
    if (!confirmed_) {
      confirmed_ = confirmed_trials(experiment_, definition_, objective);
    }
    rules.confirmed = *confirmed_;
  }
  return rank(rules, candidates(rules), count);
}

std::vector<TrialId> TrialFrame::front(std::vector<Objective> objectives) const {
  const RankingRules rules = RankingRules::of(definition_, std::move(objectives));
  return pareto_front(rules, candidates(rules));
}

std::string TrialFrame::name() const {
  const Value* name = definition_.find("name");
  return name != nullptr && name->is_string() ? name->as_string()
                                              : experiment_.directory().filename().native();
}

const Parameter* TrialFrame::range_of(std::string_view name) const {
  // A name that several options of a choice use has no one range.
  return std::ranges::count(ranges_, name, &Parameter::name) == 1
             ? &*std::ranges::find(ranges_, name, &Parameter::name)
             : nullptr;
}

const MetricColumn* TrialFrame::metric(std::string_view name) const {
  const auto found = std::ranges::find(metrics_, name, &MetricColumn::name);
  return found == metrics_.end() ? nullptr : &*found;
}

const TrialTimeline& TrialFrame::timeline(std::size_t row, const std::string& metric) const {
  if (cached_points_ > kMaxCachedPoints) {
    timelines_.clear();
    cached_points_ = 0;
  }
  TrialTimeline& timeline = timelines_[{row, metric}];
  if (timeline.last < rows_[row].revision) {
    const std::array<std::string, 2> keys = {metric, progress_key_};
    const auto add = [&](Sequence sequence, const Fact& fact) {
      timeline.add(sequence, fact, metric, progress_key_);
      ++cached_points_;
    };
    experiment_.skim(rows_[row].number, timeline.last, keys, add);
  }
  return timeline;
}

}  // namespace tunewright::analysis
