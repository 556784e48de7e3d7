#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/leading_trials.h"
#include "driver/progress_table.h"
#include "engine/observer.h"
#include "model/improvement.h"
#include "model/result_constraints.h"

namespace tunewright {

// Where a run's text goes. Each door supplies its own.
struct Console {
  struct Size {
    std::size_t columns = 120;
    std::size_t rows = 24;
  };

  std::function<void(std::string_view)> print;
  std::function<void(std::string_view)> warn;  // one message, without a line break
  // Set for a terminal, where the table is redrawn in place through `print`.
  std::function<Size()> terminal_size;
  // Set for a notebook: replaces what the last call showed.
  std::function<void(std::string_view)> show;
};

// Shows a run: one table that updates in place where the console allows, else plain lines. The
// output per second is bounded, however fast trials end.
class Progress final : public Observer {
 public:
  struct Options {
    // 0 shows only warnings and trials' output; 1 adds the table; 2 adds a line for each trial that
    // ends, if there is no table in place; 3 adds one for each result.
    int verbosity = 2;
    std::vector<Objective> objectives;
    std::string heading;
    std::string resume_hint;
    // The experiment's directory, or empty. Advice and a resumed run's earlier trials come from it.
    std::string directory;
  };

  Progress(Console console, Options options)
      : console_(std::move(console)), options_(std::move(options)) {}

  void on_defined(const Map& definition) override;
  void on_begin(const Controller& controller) override;
  void on_turn_end(double now) override;
  void on_trial_event(TrialEvent::Kind kind, const Trial& trial) override;
  void on_output(const Trial* trial, std::string_view text) override;
  void on_warning(std::string_view text) override;
  void on_request(const fact::Steered& outcome) override;
  void on_end() override;

  void recall(const Trial& trial) override;
  [[nodiscard]] std::string_view name() const override { return "progress"; }

 private:
  [[nodiscard]] bool is_in_place() const;
  void print_failure(const Trial& trial, std::string_view outcome);
  void read_finished_trials();
  [[nodiscard]] std::vector<const Trial*> unfinished_trials() const;
  [[nodiscard]] std::vector<ProgressRow> table_rows(std::size_t count) const;
  [[nodiscard]] std::string status_line() const;
  [[nodiscard]] std::string best_line() const;
  [[nodiscard]] std::string outlook_line() const;
  [[nodiscard]] std::string frame(Console::Size size) const;
  [[nodiscard]] std::optional<double> seconds_left() const;
  [[nodiscard]] std::string erase_frame();
  void draw();
  std::string read_recommendation();
  void print_advice() const;

  Console console_;
  Options options_;
  OutcomeRules outcome_rules_;
  double longest_ = 0;  // of the trials' lengths: see OutcomeRules
  const Controller* controller_ = nullptr;
  std::optional<LeadingTrials> leading_;  // unless there is no objective, or nothing is shown
  std::optional<ImprovementTracker> improvement_;  // if has_outlook holds, and anything is shown
  ResultConstraints constraints_;
  bool confirms_ = false;
  bool is_closing_ = false;
  std::deque<Trial> recent_;
  std::string lines_;            // not yet printed
  std::size_t trial_lines_ = 0;  // since the last drawing
  std::size_t failures_shown_ = 0;
  std::size_t frame_height_ = 0;
  std::size_t ended_since_begin_ = 0;  // leaves out the trials that ended before a resume
  std::optional<double> began_at_;
  double now_ = 0;
  double drawn_at_ = -1;
  double summarised_at_ = 0;
};

}  // namespace tunewright
