#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/experiment.h"
#include "analysis/outcome.h"
#include "analysis/trial_timeline.h"
#include "model/ranking.h"
#include "tunewright/parameter.h"

namespace tunewright::analysis {

struct TrialRow {
  TrialId number = 0;
  Sequence revision = 0;
  std::string id;
  Status status = Status::kPending;
  EndReason reason = EndReason::kNone;
  TrialOutcome outcome = TrialOutcome::kPending;
  // The experiment's revision when the outcome last changed. Another trial can change it, by
  // running longer.
  Sequence outcome_revision = 0;
  std::string error;                // why it failed, in one line
  bool is_outside_failure = false;  // it failed through no fault of its config
  bool is_feasible = true;          // it meets the constraints on results
  Map constrained;                  // as in Candidate
  std::int64_t results = 0;
  std::int64_t attempts = 0;
  std::int64_t worker = 0;  // of the latest attempt
  double progress = 0;      // in TrialFrame::progress_key
  double length = 0;        // see OutcomeRules
  double started_at = 0;    // of the latest attempt
  double changed_at = 0;
  double run_time_s = 0;  // of the attempts that have ended
};

// A cell for each row.
template <typename Cell>
struct Column {
  std::string name;
  std::vector<Cell> cells;
};
// A number, a boolean or text; nothing where the trial lacks the parameter.
using ParameterColumn = Column<std::optional<Value>>;
using MetricColumn = Column<std::optional<double>>;

// Indices of rows.
using Rows = std::vector<std::size_t>;

// Whether a trial belongs to a sample of about `wanted` of `total`. The choice looks random, is the
// same in every process, and changes little as the total grows.
bool is_sampled(TrialId number, std::size_t wanted, std::size_t total);

// An experiment's trials by column: their searched parameters and the latest value of each metric.
// The experiment must outlive it. Not thread-safe.
class TrialFrame {
 public:
  static constexpr std::size_t kAll = std::numeric_limits<std::size_t>::max();

  // With fewer than the experiment's trials, it holds a sample and cannot be updated.
  explicit TrialFrame(const Experiment& experiment, std::size_t most_trials = kAll);
  // Follows Experiment::refresh, reading only the trials that have changed.
  void update();

  [[nodiscard]] const Experiment& experiment() const { return experiment_; }
  [[nodiscard]] const Map& definition() const { return definition_; }
  // The definition's name, or else the directory's.
  [[nodiscard]] std::string name() const;
  // The result key by which the scheduler measures progress.
  [[nodiscard]] const std::string& progress_key() const { return progress_key_; }
  // Whether the scheduler changes the configs of running trials.
  [[nodiscard]] bool is_population() const { return is_population_; }
  // Null unless the search space has a range of this name.
  [[nodiscard]] const Parameter* range_of(std::string_view name) const;

  // By rising number. In a frame of all trials, a trial's row is its number.
  [[nodiscard]] const std::vector<TrialRow>& rows() const { return rows_; }
  [[nodiscard]] const std::vector<ParameterColumn>& parameters() const { return parameters_; }
  // The objectives come first.
  [[nodiscard]] const std::vector<MetricColumn>& metrics() const { return metrics_; }
  // Null if there is none.
  [[nodiscard]] const MetricColumn* metric(std::string_view name) const;

  [[nodiscard]] std::size_t row_of(TrialId number) const;

  // Both go by the latest values, as defined in model/ranking.h.
  [[nodiscard]] std::vector<Ranked> ranking(const Objective& objective,
                                            std::size_t count = kAll) const;
  [[nodiscard]] std::vector<TrialId> front(std::vector<Objective> objectives) const;
  // How many trials run each config.
  [[nodiscard]] std::int64_t repeat() const { return rules_.repeat; }

  // Valid until the next call.
  [[nodiscard]] const TrialTimeline& timeline(std::size_t row, const std::string& metric) const;

 private:
  [[nodiscard]] std::vector<Candidate> candidates(const RankingRules& rules) const;
  void read_definition();
  void read(std::span<const TrialId> numbers, std::span<const Sequence> revisions, bool by_number);
  void fill(std::size_t row, const Trial& trial);
  void assign_outcomes(Sequence revision);

  const Experiment& experiment_;
  Map definition_;
  RankingRules rules_;  // without objectives
  OutcomeRules outcome_rules_;
  std::string progress_key_;
  bool is_population_ = false;
  std::vector<Parameter> ranges_;
  std::vector<TrialRow> rows_;
  std::vector<ParameterColumn> parameters_;
  std::vector<MetricColumn> metrics_;

  mutable std::map<std::pair<std::size_t, std::string>, TrialTimeline> timelines_;
  mutable std::optional<std::vector<TrialId>> confirmed_;
  mutable std::size_t cached_points_ = 0;
};

}  // namespace tunewright::analysis
