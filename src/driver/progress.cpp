#include "driver/progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "analysis/advice.h"
#include "analysis/outlook.h"
#include "analysis/ranking.h"
#include "analysis/winner.h"
#include "base/values.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr double kDrawingInterval = 0.2;
constexpr double kNotebookInterval = 1.0;
constexpr double kSummaryInterval = 30;
constexpr double kFirstWait = 5;
constexpr std::size_t kMaxRows = 20;
constexpr std::size_t kMaxNotesPerDrawing = 20;
constexpr std::size_t kMaxTracebacks = 5;
constexpr std::size_t kBarWidth = 20;

template <typename Visit>
void for_each_line(std::string_view text, const Visit& visit) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    visit(line);
  }
}

// A progress bar redraws its line after a carriage return. Only the last state is kept.
std::string_view last_overwrite(std::string_view line) {
  line = line.substr(0, line.find_last_not_of('\r') + 1);
  return line.substr(line.rfind('\r') + 1);
}

std::string describe(const ProgressRow& row) {
  Map metrics = row.objectives;
  deep_merge(metrics, row.metrics);
  return format_metrics(metrics) +
         (row.parameters.empty() ? "" : " with " + format_parameters(row.parameters));
}

}  // namespace

bool Progress::is_in_place() const {
  return options_.verbosity > 0 && (console_.terminal_size || console_.show);
}

void Progress::on_defined(const Map& definition) {
  outcome_rules_ = OutcomeRules(definition);
  confirms_ = confirms(definition);
  if (options_.verbosity > 0 && !options_.objectives.empty()) {
    leading_.emplace(RankingRules::of(definition, {options_.objectives.front()}), kMaxRows);
  }
  if (options_.verbosity > 0 && has_outlook(definition)) {
    improvement_.emplace();
    constraints_ = ResultConstraints(definition);
  }
}

void Progress::on_begin(const Controller& controller) {
  controller_ = &controller;
  if (options_.verbosity > 0) {
    read_finished_trials();
    lines_ += options_.heading + "\n";
    draw();
  }
}

void Progress::on_turn_end(double now) {
  now_ = now;
  if (!began_at_) {
    began_at_ = summarised_at_ = now;
  }
  // A run that is waiting for its first node says so before the usual interval has passed.
  const bool is_kept_waiting =
      summarised_at_ == *began_at_ && now >= *began_at_ + kFirstWait && controller_->awaited();
  if (options_.verbosity > 0 && !is_in_place() &&
      (now >= summarised_at_ + kSummaryInterval || is_kept_waiting)) {
    lines_ += status_line() + best_line() + outlook_line();
    summarised_at_ = now;
  }
  if (now >= drawn_at_ + (console_.show ? kNotebookInterval : kDrawingInterval)) {
    drawn_at_ = now;
    draw();
  }
}

void Progress::on_trial_event(TrialEvent::Kind kind, const Trial& trial) {
  const auto print_result = [&](std::string_view what) {
    if (++trial_lines_ <= kMaxNotesPerDrawing) {
      const ProgressRow row = row_of(trial, TrialOutcome::kRunning, options_.objectives);
      lines_ += fmt::format("{} {} iteration {} ({}): {}\n", printable(row.name), what,
                            row.iteration, format_duration(row.seconds), describe(row));
    }
  };
  if (kind == TrialEvent::Kind::kReported && options_.verbosity >= 3) {
    print_result("reported");
  } else if (kind == TrialEvent::Kind::kRetrying) {
    print_failure(trial, "failed and will be retried");
  } else if (kind == TrialEvent::Kind::kFinished) {
    ++ended_since_begin_;
    recall(trial);
    if (leading_) {
      leading_->add(trial);
    }
    if (const auto value =
            improvement_ ? trial.latest(options_.objectives[0].metric) : std::nullopt) {
      improvement_->add(
          constraints_.are_met_by(trial) ? -score_of(*value, options_.objectives[0].mode) : NAN);
    }
    if (trial.state.status == Status::kError) {
      print_failure(trial, "failed");
    } else if (options_.verbosity >= 2 && !is_in_place()) {
      const bool is_completed = outcome_rules_.outcome_of(trial) == TrialOutcome::kCompleted;
      print_result(is_completed ? "finished at" : "stopped at");
    }
  }
}

void Progress::print_failure(const Trial& trial, std::string_view outcome) {
  if (!trial.failure || ++trial_lines_ > kMaxNotesPerDrawing) {
    return;
  }
  std::string text = fmt::format("{} {}: {}", printable(trial.plan.name), outcome,
                                 printable(trial.failure->message));
  if (++failures_shown_ <= kMaxTracebacks) {
    for_each_line(trial.failure->details,
                  [&](std::string_view line) { text += "\n  " + printable(line); });
  } else {
    text += fmt::format(" (see {}/error.txt)", printable(trial.plan.directory));
  }
  on_warning(text);
}

void Progress::on_output(const Trial* trial, std::string_view text) {
  const std::string prefix = trial == nullptr ? "" : "(" + printable(trial->plan.name) + ") ";
  for_each_line(text, [&](std::string_view line) {
    lines_ += prefix + printable(last_overwrite(line)) + "\n";
  });
}

void Progress::on_warning(std::string_view text) {
  const std::string before = erase_frame() + std::exchange(lines_, {});
  if (!before.empty()) {
    console_.print(before);
  }
  console_.warn(text);
}

void Progress::on_request(const fact::Steered& outcome) {
  if (options_.verbosity > 0 || outcome.is_refused) {
    const std::string asked =
        outcome.request.sender.empty()
            ? "A request"
            : fmt::format("Request of {} to {}", outcome.request.sender, describe(outcome.request));
    lines_ += printable(fmt::format("{}: {}{}", asked, outcome.is_refused ? "refused, " : "",
                                    outcome.answer)) +
              "\n";
  }
}

void Progress::on_end() {
  is_closing_ = true;
  const std::string recommended = read_recommendation();
  if (options_.verbosity > 0 && !is_in_place()) {
    lines_ += frame({.rows = kMaxRows + 6});
  }
  draw();
  if (options_.verbosity > 0) {
    console_.print(fmt::format("Ended because {}.\n", printable(controller_->stage().cause)));
  }
  if (!recommended.empty()) {
    console_.print(recommended);
  }
  if (controller_->stage().kind == fact::Stage::Kind::kInterrupted) {
    console_.warn(options_.resume_hint);
  } else if (controller_->stage().kind == fact::Stage::Kind::kFinished) {
    print_advice();
  }
}

// Under `confirm`, this also moves the recommended config's runs to the top of the closing table.
std::string Progress::read_recommendation() {
  if (!leading_ || options_.directory.empty()) {
    return "";
  }
  try {
    const Experiment experiment(options_.directory);
    const std::optional<Recommendation> found = notable_recommendation(experiment);
    if (found && confirms_) {
      leading_->confirm(experiment);
    }
    return found ? fmt::format("Recommended: {}\n{}\n",
                               format_parameters(experiment.trial(found->trial).plan.varied),
                               printable(found->summary))
                 : "";
  } catch (const Error& error) {
    console_.warn(fmt::format("No config can be recommended: {}", printable(error.what())));
    return "";
  }
}

void Progress::print_advice() const {
  if (options_.verbosity <= 0 || options_.directory.empty() ||
      std::cmp_less(controller_->trials().size(), analysis::kMinForAdvice)) {
    return;
  }
  try {
    for (const analysis::Advice& advice : analysis::advise(options_.directory)) {
      console_.print(fmt::format("Advice: {}\n", printable(advice.text)));
    }
  } catch (const Error& error) {
    console_.warn(fmt::format("No advice can be given: {}", printable(error.what())));
  }
}

void Progress::recall(const Trial& trial) {
  if (options_.verbosity > 0) {
    longest_ = std::max(longest_, outcome_rules_.length_of(trial));
    recent_.push_front(trial);
    recent_.resize(std::min(recent_.size(), kMaxRows));
  }
}

void Progress::read_finished_trials() {
  const TrialTable& trials = controller_->trials();
  if (options_.directory.empty() || std::cmp_equal(trials.live(), trials.size())) {
    return;
  }
  const Experiment experiment(options_.directory);
  for (const std::optional<double>& length : experiment.latest(outcome_rules_.length_key())) {
    longest_ = std::max(longest_, length.value_or(0));
  }
  if (leading_) {
    std::vector<TrialId> finished = all_trials(experiment);
    std::erase_if(finished, [&](TrialId trial) { return is_live(trials.status(trial)); });
    leading_->add_stored(experiment, finished);
  }
  if (improvement_) {
    improvement_ = analysis::track_improvement(analysis::TrialFrame(experiment));
  }
}

std::optional<double> Progress::seconds_left() const {
  std::optional<double> left;
  const TrialTable& trials = controller_->trials();
  if (const std::optional<std::int64_t> total = controller_->source().total();
      total && ended_since_begin_ > 0) {
    const auto to_come =
        static_cast<double>(*total - trials.size() + static_cast<TrialId>(trials.live()));
    left = to_come * (now_ - began_at_.value_or(now_)) / static_cast<double>(ended_since_begin_);
  }
  if (const std::optional<double>& budget = controller_->settings().time_budget_s) {
    left = std::min(left.value_or(*budget), *budget - now_);
  }
  return left;
}

std::string Progress::status_line() const {
  const TrialTable& trials = controller_->trials();
  const std::size_t ended = trials.count(Status::kTerminated) + trials.count(Status::kError);
  const std::optional<std::int64_t> total = controller_->source().total();
  const std::optional<double>& budget = controller_->settings().time_budget_s;
  std::string line;
  if (total || budget) {
    const double by_count =
        total > 0 ? static_cast<double>(ended) / static_cast<double>(*total) : 0;
    line = format_bar(std::max(by_count, budget > 0 ? now_ / *budget : 0), kBarWidth) + " ";
  }
  line += total ? fmt::format("{}/{} done", ended, *total) : fmt::format("{} done", ended);
  for (const auto& [count, word] :
       {std::pair{trials.count(Status::kRunning), "running"},
        {trials.count(Status::kPaused) + trials.held_pending(), "paused"},
        {trials.count(Status::kError), "failed"}}) {
    if (count > 0) {
      line += fmt::format(", {} {}", count, word);
    }
  }
  line += " in " + format_duration(now_);
  if (const std::optional<Resources> request = controller_->awaited()) {
    line += ", waiting for a node with " + to_string(*request);
  }
  if (const std::optional<double> left = seconds_left(); left > 0 && !controller_->is_over()) {
    line += fmt::format(", about {} left", format_duration(*left));
  }
  return line + "\n";
}

std::vector<const Trial*> Progress::unfinished_trials() const {
  std::vector<const Trial*> trials;
  for (const TrialId trial : controller_->trials().unfinished()) {
    trials.push_back(&controller_->trials().at(trial));
  }
  return trials;
}

std::string Progress::best_line() const {
  if (options_.objectives.size() != 1 || (confirms_ && is_closing_)) {
    return "";
  }
  const std::vector<LeadingTrials::Entry> best = leading_->ranking(unfinished_trials(), 1);
  return best.empty() ? ""
                      : fmt::format("{}: {}\n", confirms_ ? "Best single run" : "Best",
                                    format_best(*best[0].trial, best[0].ranked,
                                                options_.objectives[0].metric));
}

std::string Progress::outlook_line() const {
  const std::string text =
      improvement_ ? describe_outlook(*improvement_, options_.objectives[0].metric) : "";
  return text.empty() ? "" : printable(text) + "\n";
}

// The closing table starts with the best trials. Then, as during the run, come those that are
// running, waiting or most recently finished, by number.
std::vector<ProgressRow> Progress::table_rows(std::size_t count) const {
  std::vector<const Trial*> others = unfinished_trials();
  double longest = longest_;
  for (const Trial* trial : others) {
    longest = std::max(longest, outcome_rules_.length_of(*trial));
  }
  std::vector<ProgressRow> rows;
  const auto add_row = [&](const Trial& trial) {
    rows.push_back(row_of(trial, outcome_rules_.outcome_of(trial, longest), options_.objectives));
  };
  std::set<TrialId> listed;
  if (is_closing_ && leading_) {
    for (const auto& [trial, ranked] : leading_->ranking(others, count)) {
      listed.insert(trial->number);
      add_row(*trial);
      if (ranked.repeats > 1) {
        rows.back().objectives.set("mean " + options_.objectives.front().metric, ranked.value);
      }
    }
  }
  std::ranges::stable_partition(others,
                                [](auto* trial) { return trial->state.phase != Phase::kIdle; });
  for (const Trial& trial : recent_) {
    others.push_back(&trial);
  }
  std::erase_if(others, [&](const Trial* trial) { return !listed.insert(trial->number).second; });
  others.resize(std::min(others.size(), count - rows.size()));
  std::ranges::sort(others, {}, &Trial::number);
  for (const Trial* trial : others) {
    add_row(*trial);
  }
  return rows;
}

std::string Progress::frame(Console::Size size) const {
  constexpr std::size_t kOtherLines = 6;
  const std::size_t room = std::min(kMaxRows, std::max(size.rows, kOtherLines + 1) - kOtherLines);
  const std::vector<ProgressRow> rows = table_rows(room);
  std::string text = rows.empty() ? "" : format_table(rows, size.columns - 1);
  if (const TrialId hidden = controller_->trials().size() - std::ssize(rows);
      is_closing_ && hidden > 0) {
    text += fmt::format("... and {} more\n", hidden);
  }
  return text + status_line() + best_line() + outlook_line();
}

// Moves the cursor to the top of the last frame, and clears from there down.
std::string Progress::erase_frame() {
  const std::size_t height = std::exchange(frame_height_, 0);
  return height == 0 ? "" : fmt::format("\x1b[{}F\x1b[J", height);
}

void Progress::draw() {
  if (const std::size_t count = std::exchange(trial_lines_, 0); count > kMaxNotesPerDrawing) {
    lines_.insert(
        0, fmt::format("({} lines about trials are left out)\n", count - kMaxNotesPerDrawing));
  }
  std::string text = erase_frame() + std::exchange(lines_, {});
  if (is_in_place() && console_.terminal_size) {
    const Console::Size size = console_.terminal_size();
    // Lines are cut, since erase_frame would miscount one that wrapped.
    for_each_line(frame(size), [&](std::string_view line) {
      text += cut_to_width(line, size.columns - 1) + "\n";
      ++frame_height_;
    });
  } else if (is_in_place()) {
    console_.show(frame({}));
  }
  if (!text.empty()) {
    console_.print(text);
  }
}

}  // namespace tunewright
