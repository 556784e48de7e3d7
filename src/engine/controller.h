#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <optional>
#include <vector>

#include "engine/experiment_state.h"
#include "engine/metric_check.h"
#include "engine/policies.h"
#include "engine/settings.h"
#include "engine/trial_lifecycle.h"
#include "tunewright/error.h"

namespace tunewright {

// The run cannot continue. It can be resumed once the cause is fixed.
class RunError : public Error {
 public:
  using Error::Error;
};

// A trial has ended, and none has reported a metric that the run needs.
class MissingMetric : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

// Callbacks with which a door changes what the controller is about to record. A resume does not
// replay them.
struct Hooks {
  // Called once a new trial has its id, config and tag. May change the trial's plan.
  std::function<void(Trial&)> plan;
  // Called after the policies have seen a result. May change what is stored and logged.
  std::function<void(const Trial&, Map& result)> amend;
};

// The state machine of an experiment: events in, facts and commands out. It does no I/O and reads
// no clock, and its work per event does not grow with the number of finished trials. `now` is
// experiment time. If a policy or a hook throws, discard the controller and its uncommitted step.
class Controller {
 public:
  // The policies must be prepared already. Throws InvalidArgument if no trial could ever start.
  Controller(Settings settings, std::vector<Node> nodes, PolicySet policies, Hooks hooks = {});
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;

  // Starts a new run. To resume a stored run, use a Restorer instead.
  void begin();
  void handle(double now, Event event);
  // Call when time has passed without an event, or when the source has a proposal ready.
  void tick(double now);
  // Stops the workers and leaves their trials resumable. A second call kills them.
  void interrupt(double now, const std::string& cause = "it was interrupted");

  // Visits the experiment's committed facts, in order.
  using History = std::function<void(const std::function<void(const Fact&)>&)>;
  // Applies a request or refuses it, and records which. Only while the run's stage is kRunning, and
  // with every earlier step committed. The next event or tick starts the trials that it allows.
  void steer(double now, const Request& request, const History& history);
  void refuse(double now, const Request& request, std::string reason);
  // Before a resume restores anything: repeats the changes that the stored requests have made. A
  // setting that the program itself has changed since keeps the program's value.
  void recall_requests(const std::vector<Fact>& requests);

  // The next four are for trials that the caller runs itself, and that outlive the controller.

  // In place of `begin` or Restorer::resume. Trials that were running are not treated as lost.
  void attach(double now);
  // A running trial's last result and its normal end, as one event.
  void handle_return(double now, TrialId trial, Map result);
  // Stops a running trial for a reason that says nothing about its config.
  void cancel(double now, TrialId trial);
  // Ends the run without stopping its trials.
  void detach(double now);

  // What has been decided since the caller last cleared it.
  [[nodiscard]] Decisions& step() { return state_.step(); }
  void forget_finished() { state_.forget_finished(); }
  [[nodiscard]] const TrialTable& trials() const { return state_.trials(); }
  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] const Source& source() const { return policies_.source(); }
  [[nodiscard]] const ResourcePool& pool() const { return state_.pool(); }
  [[nodiscard]] const fact::Stage& stage() const { return stage_; }
  [[nodiscard]] bool is_over() const;
  // The resources that the run could use, for sizing an elastic pool. Takes time in proportion to
  // the number of unfinished trials.
  [[nodiscard]] std::vector<Demand> demands() const;
  // If no trial is running, the request of a trial that is waiting for an elastic pool to grow.
  [[nodiscard]] std::optional<Resources> awaited() const;
  // Why the run was interrupted, if it was not at the user's request.
  [[nodiscard]] std::exception_ptr error() const { return error_; }

  // The policies' state and the controller's own, for a snapshot.
  [[nodiscard]] Map save() const;

 private:
  friend class Restorer;

  // controller.cpp: events from workers.
  void open(double now);
  void on_report(TrialId trial, event::Reported report);
  void decide(TrialId trial, Policies::Judgement judgement);
  std::optional<Failure> failure_of(TrialId trial, const event::Ended& ended);
  void on_ended(TrialId trial, const std::optional<Failure>& failure, bool was_given_up = false);
  // Returns whether the trial is retried.
  bool record_failure(TrialId trial, const Failure& failure);
  void warn_of_absent_stop_keys(const Map& result);
  Status status_once_closed(TrialId trial, const std::optional<Failure>& failure, bool is_lost);
  void notify_closed(TrialId trial, EndReason reason);
  void check_metrics(const Trial& trial);
  void check_silence(const Trial& failed);

  // effects.cpp: requests from schedulers.
  void queue(Effects effects);
  void carry_out_effects();
  void carry_out(Effect effect);
  void pause(TrialId trial);
  void terminate(TrialId trial, EndReason reason);

  // admission.cpp: starting trials, and ending the run.
  void require_possible(const Resources& request) const;
  void settle();
  void check_limits();
  void fill_slots();
  [[nodiscard]] bool has_room() const;
  bool fill_slot();
  Answer propose();
  void start_new(slot::Start start);
  void admit(Trial trial);
  bool resume_chosen(Choice choice);
  bool start_if_possible(TrialId trial);
  [[nodiscard]] bool is_stalled() const;
  void conclude();
  [[nodiscard]] std::string why_search_ended() const;
  void end_experiment(EndReason reason, std::string cause);
  void abort(const std::exception_ptr& error, const std::string& message,
             std::string cause = "it met an error");
  void enter(fact::Stage::Kind kind, EndReason reason, std::string message, std::string cause);

  // steering.cpp: requests from the user. Each returns its answer.
  [[nodiscard]] const Trial& steerable(const Request& request) const;
  std::string stop_trial(const Trial& trial);
  std::string hold(const Trial& trial);
  std::string release(const Trial& trial);
  std::string add_trial(const Map& point, std::optional<TrialId>& added);
  void finish_repeats();
  [[nodiscard]] Map present_values(const Map& changes) const;
  void change_settings(const Map& changes, const History& history);

  Settings settings_;
  Hooks hooks_;
  ExperimentState state_;
  TrialLifecycle lifecycle_;
  Policies policies_;
  MetricCheck required_metrics_;
  std::deque<Effect> effects_;
  fact::Stage stage_;
  std::exception_ptr error_;
  std::int64_t silent_failures_ = 0;
  bool is_attached_ = false;  // the caller runs the trials
  bool has_any_report_ = false;
  bool requests_differ_ = false;
  bool is_source_exhausted_ = false;
  bool is_source_working_ = false;
  bool is_search_ended_ = false;  // by the stopper, which a later result may yet undo
  bool has_moved_time_budget_ = false;
  std::int64_t added_configs_ = 0;
  std::int64_t repeat_ = 1;  // trials for each config
};

}  // namespace tunewright
