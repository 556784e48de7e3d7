#include "engine/run.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/values.h"
#include "engine/definition.h"
#include "exec/group_executor.h"
#include "model/result_constraints.h"
#include "os/signals.h"
#include "os/trash.h"
#include "store/journal_reader.h"
#include "store/remote/mirror.h"

namespace tunewright {
namespace {

// Snapshots take at most about this share of a run's time, however large they grow.
constexpr double kSnapshotShare = 0.02;

thread_local int steps_on_this_thread = 0;

struct StepMark {
  StepMark() { ++steps_on_this_thread; }
  ~StepMark() { --steps_on_this_thread; }
  StepMark(const StepMark&) = delete;
  StepMark& operator=(const StepMark&) = delete;
};

}  // namespace

Run::Run(RunOptions options) : options_(std::move(options)) {
  Settings& settings = options_.settings;
  options_.executor = with_groups(std::move(options_.executor), options_.directory);
  settings.has_elastic_pool = options_.executor->is_elastic();
  begin_experiment(settings, options_.seed);
  runs_user_code_ = std::ranges::any_of(options_.observers, &Observer::runs_user_code);

  Map stored;
  std::vector<Fact> requests;
  double elapsed_s = 0;
  if (!options_.archived_store.empty()) {
    JournalReader(options_.archived_store).read([&](const Journal& journal) {
      stored = journal.definition();
      requests = journal.requests();
      elapsed_s = journal.elapsed_s();
    });
  } else if (options_.resumption) {
    store_ = std::make_unique<Store>(options_.directory);
    stored = store_->definition();
    requests = store_->requests();
    elapsed_s = store_->elapsed_s();
  }
  is_resumed_ = !stored.empty();
  if (is_resumed_) {
    inherit(settings, stored);
    settings.epoch -= elapsed_s;
  }
  prepare_policies();
  deep_merge(options_.definition, define_experiment(settings, options_.policies));
  // If the metric check is off for the objectives, it is off for the constraints too.
  if (!settings.required_metrics.empty()) {
    std::ranges::copy(ResultConstraints(options_.definition).metrics(),
                      std::back_inserter(settings.required_metrics));
  }
  controller_ = std::make_unique<Controller>(settings, options_.executor->nodes(),
                                             options_.policies, options_.hooks);
  requests_.emplace(*controller_, options_.policies, options_.definition).recall(requests, stored);
  if (is_resumed_) {
    require_compatible(stored, options_.definition);
    options_.definition.set("created", stored["created"]);
    replacements_ = replace_objects(stored, options_.definition);
  }
  if (!store_ && !options_.directory.empty()) {
    if (!options_.archived_store.empty()) {
      Store::unarchive(options_.archived_store);
    } else {
      Store::archive(options_.directory);
    }
    store_ = std::make_unique<Store>(options_.directory);
  }
}

Run::~Run() = default;

void Run::prepare_policies() {
  const Settings& settings = options_.settings;
  Scheduler& scheduler = *options_.policies.scheduler;
  const std::vector constraints = prepare_scheduler(scheduler, settings, *options_.policies.source);
  if (options_.policies.stopper) {
    options_.policies.stopper->serve(constraints);
  }
  options_.policies.budget = make_budget(settings);
  const Scheduler::Traits traits = scheduler.traits();
  Source::Context context{.objectives = settings.objectives,
                          .num_samples = settings.num_samples,
                          .seed = settings.seed,
                          .scheduler = traits,
                          .budget = options_.policies.budget,
                          // HyperBand fills a bracket, and then works through it.
                          .is_synchronous = traits.wants_queue && traits.limits_running_only};
  if (options_.searches_in_background) {
    // The user's searcher, and so this function, may outlive the run.
    context.wake = [executor = std::weak_ptr(options_.executor)] {
      if (const auto alive = executor.lock()) {
        alive->wake();
      }
    };
  }
  options_.policies.source->prepare(context);
}

double Run::now() const { return options_.executor->now() + clock_offset_; }

bool Run::step() {
  if (is_over_) {
    return false;
  }
  const StepMark mark;
  try {
    if (!std::exchange(has_begun_, true)) {
      begin();
    } else if (!controller_->is_over()) {
      turn();
    }
    // A run waits for its deletions at the end, unless it was interrupted.
    if (controller_->is_over() && (interrupts_ > 0 || collect_trash(options_.tick_s))) {
      end();
    }
  } catch (...) {
    stop_workers();
    record_error(std::current_exception());
    close();
    throw;
  }
  return !is_over_;
}

void Run::finish() {
  while (step()) {
  }
}

bool Run::is_stepping_here() { return steps_on_this_thread > 0; }

void Run::interrupt(int signal) {
  signal_ = signal;
  ++interrupts_;
  options_.executor->wake();
}

void Run::begin() {
  const auto& observers = options_.observers;
  for (const auto& observer : observers) {
    observer->on_opened(options_.directory);
    observer->on_defined(options_.definition);
  }
  std::optional<Restorer> restorer;
  if (is_resumed_) {
    Snapshot snapshot = store_->load_snapshot();
    for (const auto& observer : observers) {
      const Value* state =
          snapshot.policies.is_map() ? snapshot.policies.as_map().find(observer->name()) : nullptr;
      if (state != nullptr) {
        observer->load(*state);
      }
    }
    restorer.emplace(*controller_, *store_, std::move(replacements_));
    restorer->restore(std::move(snapshot), [&](const Trial& trial) {
      for (const auto& observer : observers) {
        observer->recall(trial);
      }
    });
  }
  for (const auto& observer : observers) {
    observer->on_begin(*controller_);
  }
  if (store_) {
    require_in_place();
    std::ranges::copy(store_->warnings(), std::back_inserter(controller_->step().warnings));
    store_->set_definition(options_.definition);
    storage_ = local_checkpoint_storage(options_.directory);
    trash_ = std::make_unique<TrashCollector>(options_.directory);
    recorder_ = std::make_unique<Recorder>(
        *store_, options_.mirror ? options_.mirror->checkpoints() : *storage_, options_.log_files);
    save_snapshot();
    requests_->open(options_.directory);
  }
  const double elapsed = store_ ? store_->elapsed_s() : 0;
  clock_offset_ = elapsed - options_.executor->now();
  snapshot_due_ = elapsed + options_.snapshot_s;
  restorer ? restorer->resume(*options_.resumption, elapsed,
                              [this] { requests_->take(*store_, now(), true); })
           : controller_->begin();
  if (options_.mirror) {
    start_mirror();
  }
  act();
}

// Checkpoints for a resume are downloaded before any trial starts, so that no report waits for
// them.
void Run::start_mirror() {
  options_.mirror->start(*store_);
  for (const TrialId trial : controller_->trials().unfinished()) {
    options_.mirror->fetch(controller_->trials().at(trial));
  }
}

// The controller's state is unreliable by now, so the fact goes straight to the store.
void Run::record_error(const std::exception_ptr& error) noexcept {
  try {
    try {
      std::rethrow_exception(error);
    } catch (const std::exception& cause) {
      // The last line of a Python traceback names the exception.
      std::string_view text = cause.what();
      text = text.substr(0, text.find_last_not_of('\n') + 1);
      if (recorder_ && dynamic_cast<const StorageError*>(&cause) == nullptr) {
        const fact::Stage stage{.kind = fact::Stage::Kind::kInterrupted,
                                .message = std::string(text.substr(text.rfind('\n') + 1)),
                                .unix_time = options_.settings.epoch + now(),
                                .cause = "it met an error"};
        store_->commit(std::vector{Fact{kNoTrial, now(), stage}});
      }
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): the first error is the one to report
  }
}

void Run::require_in_place() const {
  if (store_) {
    store_->require_in_place();
  }
}

void Run::send_demands() {
  if (options_.settings.has_elastic_pool && now() >= demands_due_) {
    options_.executor->set_demand(controller_->demands());
    demands_due_ = now() + options_.tick_s;
  }
}

void Run::turn() {
  send_demands();
  double timeout = options_.tick_s;
  const std::optional<double>& budget = controller_->settings().time_budget_s;
  if (budget && now() < *budget) {
    timeout = std::min(timeout, *budget - now());
  }
  poll(interrupts_ > interrupts_handled_ ? 0 : timeout);
  require_in_place();
  for (const auto& observer : options_.observers) {
    observer->on_turn_begin();
  }
  for (; interrupts_handled_ < interrupts_; ++interrupts_handled_) {
    controller_->interrupt(
        now(), signal_ == 0 ? "it was interrupted" : "it got the signal " + signal_name(signal_));
  }
  for (Event& event : events_) {
    handle(std::move(event));
  }
  if (events_.empty()) {
    controller_->tick(now());
  }
  act();
  if (requests_->is_due(now())) {
    requests_->take(*store_, now(), false);
    if (!controller_->step().facts.empty()) {
      controller_->tick(now());
      act();
    }
  }
  for (const auto& observer : options_.observers) {
    observer->on_turn_end(now());
  }
  flush_and_snapshot();
}

void Run::poll(double timeout_s) {
  events_.clear();
  options_.executor->poll(timeout_s, events_);
  for (const Event& event : events_) {
    if (std::holds_alternative<event::Ended>(event.what)) {
      started_.erase(event.trial);
    }
  }
}

void Run::handle(Event event) {
  if (auto* notice = std::get_if<event::Notice>(&event.what)) {
    controller_->step().warnings.push_back(std::move(notice->text));
  } else if (const auto* printed = std::get_if<event::Printed>(&event.what)) {
    for (const auto& observer : options_.observers) {
      observer->on_output(controller_->trials().find(event.trial), printed->text);
    }
  }
  if (options_.mirror) {
    avoid_mirrored_names(event);
  }
  controller_->handle(now(), std::move(event));
  if (runs_user_code_) {
    act();
  }
}

// The remote copy lags behind, and may still need a checkpoint whose name is free again locally.
void Run::avoid_mirrored_names(Event& event) const {
  const Trial* trial = controller_->trials().find(event.trial);
  std::visit(
      [&](auto& what) {
        if constexpr (requires { what.checkpoint; }) {
          if (trial != nullptr && what.checkpoint && !what.checkpoint->name.empty() &&
              options_.mirror->is_taken(trial->plan.directory + "/" + what.checkpoint->name)) {
            what.checkpoint->name += fmt::format("_{}", trial->state.checkpoints);
          }
        }
      },
      event.what);
}

void Run::act() {
  Decisions& step = controller_->step();
  if (recorder_ && !step.facts.empty()) {
    if (runs_user_code_) {
      require_in_place();  // a callback may take long, or move the directory itself
    }
    recorder_->record(step.facts);
    has_unsaved_facts_ = true;
    if (runs_user_code_) {
      recorder_->flush();
    }
    for (const fact::Steered* answer : requests_->settle(*store_)) {
      snapshot_due_ = 0;
      for (const auto& observer : options_.observers) {
        observer->on_request(*answer);
      }
    }
  }
  for (const auto& observer : options_.observers) {
    for (const std::string& warning : step.warnings) {
      observer->on_warning(warning);
    }
    for (const TrialEvent& event : step.trial_events) {
      observer->on_trial_event(event.kind, controller_->trials().at(event.trial));
    }
  }
  for (const Command& command : step.commands) {
    options_.executor->execute(command);
    if (std::holds_alternative<command::Start>(command.what)) {
      started_.insert(command.trial);
    }
  }
  if (controller_->stage().kind != fact::Stage::Kind::kRunning) {
    options_.executor->wind_down();
  }
  step.clear();
  controller_->forget_finished();
}

void Run::flush_and_snapshot() {
  const double start = now();
  if (!store_ || start < flushed_at_ + options_.tick_s) {
    return;
  }
  recorder_->flush();
  flushed_at_ = start;
  collect_trash(0);
  if (options_.mirror) {
    std::ranges::move(options_.mirror->take_warnings(),
                      std::back_inserter(controller_->step().warnings));
  }
  if (start >= snapshot_due_) {
    if (has_unsaved_facts_) {
      save_snapshot();
    }
    store_->save_elapsed(start);
    snapshot_due_ = now() + std::max(options_.snapshot_s, (now() - start) / kSnapshotShare);
  }
}

bool Run::collect_trash(double timeout_s) {
  if (!trash_) {
    return true;
  }
  const bool is_empty = trash_->collect(timeout_s);
  for (const std::string& failure : trash_->take_failures()) {
    for (const auto& observer : options_.observers) {
      observer->on_warning(failure);
    }
  }
  return is_empty;
}

void Run::save_snapshot() {
  require_in_place();  // a Python searcher writes its state by path
  Map state = controller_->save();
  for (const auto& observer : options_.observers) {
    state.set(observer->name(), observer->save());
  }
  store_->save_snapshot(std::move(state));
  has_unsaved_facts_ = false;
}

void Run::close() {
  is_over_ = true;
  recorder_.reset();
  trash_.reset();
  store_.reset();
}

void Run::end() {
  if (store_) {
    recorder_->flush();
    save_snapshot();
  }
  close();
  for (const auto& observer : options_.observers) {
    observer->on_end();
  }
  if (controller_->error()) {
    std::rethrow_exception(controller_->error());
  }
}

// Bypasses the controller, whose state is unreliable after an exception. The store still shows
// these trials as running.
void Run::stop_workers() noexcept {
  try {
    options_.executor->wind_down();
    for (const TrialId trial : started_) {
      options_.executor->execute({trial, command::Stop{}});
    }
    while (!started_.empty() && interrupts_ < 2) {
      poll(options_.tick_s);
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): the executor's destructor ends what is left
  }
}

}  // namespace tunewright
