#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "driver/progress_table.h"
#include "engine/observer.h"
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

// Shows a run: one table that updates in place where the console allows, else plain lines. What it
// prints is bounded by time, however fast trials end.
class Progress final : public Observer {
 public:
  struct Options {
    // 0 shows only warnings and trials' output; 1 adds the table; 2 adds a line for each trial that
    // ends, if there is no table in place; 3 adds one for each result.
    int verbosity = 2;
    std::vector<Objective> objectives;
    std::string heading;
    std::string resume_hint;
    // The experiment's. If it is set, a finished run ends with whatever advice its trials support.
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
  void on_end() override;

  [[nodiscard]] Value save() const override;
  void load(const Value& state) override;
  void recall(const Trial& trial) override;
  [[nodiscard]] std::string_view name() const override { return "progress"; }

 private:
  struct Best {
    double score = 0;
    std::string text;
  };

  [[nodiscard]] bool is_in_place() const;
  void print_failure(const Trial& trial, std::string_view outcome);
  void consider(const Trial& trial, std::optional<Best>& best) const;
  [[nodiscard]] std::string status_line() const;
  [[nodiscard]] std::string best_line() const;
  [[nodiscard]] std::string frame(Console::Size size) const;
  [[nodiscard]] std::optional<double> seconds_left() const;
  [[nodiscard]] std::string erase_frame();
  void draw();
  void print_advice() const;

  Console console_;
  Options options_;
  ResultConstraints constraints_;
  const Controller* controller_ = nullptr;
  std::optional<Best> best_;  // of the finished trials
  std::deque<Trial> recent_;
  std::string lines_;            // not yet printed
  std::size_t trial_lines_ = 0;  // since the last drawing
  std::size_t failures_shown_ = 0;
  std::size_t frame_height_ = 0;
  std::size_t ended_here_ = 0;  // in this run, leaving out those before a resume
  std::optional<double> began_at_;
  double now_ = 0;
  double drawn_at_ = -1;
  double summarised_at_ = 0;
};

}  // namespace tunewright
