#include "exec/local/slot.h"

#include <fmt/format.h>

#include "base/overloaded.h"

namespace tunewright {

Slot::Slot(LaunchContext& context, std::shared_ptr<Launcher> launcher, std::vector<Event>& events,
           OnEnd on_end, OnImport on_import)
    : context_(context),
      launcher_(std::move(launcher)),
      events_(events),
      on_end_(std::move(on_end)),
      on_import_(std::move(on_import)) {
  supervisor_.emplace(context_.poller, Channel(launcher_->start_supervisor()),
                      [this] { read_supervisor(); });
  supervisor_->send(wire::Identify{});
}

void Slot::run(Attempt& attempt, wire::Assign assignment) {
  if (!worker_) {
    start_worker(assignment.errors, attempt.time_limit_s);
  } else if (attempt.time_limit_s) {
    supervisor_->send(wire::Limit{*attempt.time_limit_s});
  }
  attempt_ = std::move(attempt);
  attempt_->is_waiting = true;
  answer(std::move(assignment));
}

void Slot::start_worker(const std::string& log, std::optional<double> time_limit_s) {
  auto [ours, theirs] = make_socket_pair();
  worker_.emplace(context_.poller, Channel(std::move(ours), &context_.objects),
                  [this] { read_worker(); });
  try {
    launcher_->start_worker(*supervisor_, *worker_, std::move(theirs), log, time_limit_s);
  } catch (const Error&) {
    worker_.reset();
    throw;
  }
  has_process_ = true;
}

void Slot::execute(const Command& command) {
  std::visit(Overloaded{[](const command::Start& /*start*/) {},
                        [this](const command::Stop& what) { stop(what); },
                        [this](const command::Kill& /*kill*/) { kill(); },
                        [this](const command::Extend& what) {
                          what.add_to(attempt_->time_limit_s);
                          supervisor_->send(what);
                        },
                        [this](const auto& what) { answer(what); }},
             command.what);
}

void Slot::answer(wire::Message message) {
  if (!worker_ || !std::exchange(attempt_->is_waiting, false)) {
    return;
  }
  try {
    if (const auto* change = std::get_if<command::Switch>(&message)) {
      wire::check_limits(change->config, "config");
    }
    worker_->send(std::move(message));
  } catch (const InvalidArgument& error) {
    abort(error, Failure::Kind::kRaised);
  } catch (const Error& error) {
    abort(error, Failure::Kind::kStorage);
  }
}

void Slot::stop(const command::Stop& stop) {
  if (attempt_->done || std::exchange(attempt_->is_stopped, true)) {
    return;
  }
  attempt_->is_signalled = !std::exchange(attempt_->is_waiting, false);
  // A busy worker gets the message too, in case it handles the signal and reports again.
  if (worker_) {
    worker_->send(stop);
  }
  supervisor_->send(wire::Expire{.sends_sigterm = attempt_->is_signalled});
}

void Slot::kill() {
  attempt_->is_stopped = true;
  attempt_->is_signalled = true;
  supervisor_->send(command::Kill{});
}

void Slot::abort(const Error& error, Failure::Kind kind) {
  worker_.reset();
  if (attempt_) {
    attempt_->done = wire::Done{.failure = Failure{.kind = kind, .message = error.what()}};
  }
  if (supervisor_) {
    supervisor_->send(command::Kill{});
  }
}

void Slot::retire() {
  worker_.reset();
  supervisor_->send(wire::Expire{});
}

// False if there was nothing to read.
bool Slot::read_worker() {
  const bool has_read = worker_->channel().read();
  try {
    while (std::optional<wire::Message> message =
               worker_ ? worker_->channel().next() : std::nullopt) {
      handle(std::move(*message));
    }
  } catch (const InvalidArgument& error) {
    abort(Error(fmt::format("its worker broke the protocol: {}", error.what())),
          Failure::Kind::kCrashed);
  }
  if (worker_ && worker_->channel().is_closed()) {
    worker_.reset();
  }
  return has_read;
}

void Slot::handle(wire::Message message) {
  const auto forward = [this](auto& event) {
    attempt_->is_waiting = !attempt_->is_stopped;
    attempt_->staged += event.checkpoint && !event.checkpoint->foreign ? 1 : 0;
    events_.push_back({attempt_->trial, attempt_->number, std::move(event)});
  };
  const bool is_running = attempt_ && !attempt_->done;
  if (auto* report = std::get_if<event::Reported>(&message); report != nullptr && is_running) {
    forward(*report);
  } else if (auto* saved = std::get_if<event::Saved>(&message); saved != nullptr && is_running) {
    forward(*saved);
  } else if (auto* done = std::get_if<wire::Done>(&message); done != nullptr && is_running) {
    handle_done(std::move(*done));
  } else if (auto* notice = std::get_if<event::Notice>(&message); notice != nullptr && is_running) {
    if (context_.shown_notices.insert(notice->text).second) {
      events_.push_back({attempt_->trial, attempt_->number,
                         event::Notice{fmt::format("Trial {}: {}", attempt_->name, notice->text)}});
    }
  } else if (auto* imported = std::get_if<wire::Imported>(&message)) {
    on_import_(std::move(imported->import));
  } else {
    throw InvalidArgument(fmt::format("an unexpected '{}'", wire::kind_of(message)));
  }
}

void Slot::handle_done(wire::Done done) {
  const bool keeps_worker = done.is_reusable && context_.options.reuses_workers && !done.failure &&
                            !attempt_->is_signalled;
  attempt_->done = std::move(done);
  attempt_->is_waiting = false;
  if (!has_process_) {
    return;
  }
  if (!keeps_worker) {
    retire();
  } else if (attempt_->is_stopped || attempt_->time_limit_s) {
    // Cancel the supervisor's deadline, so that it cannot end the worker's next trial.
    supervisor_->send(wire::Release{});
  } else {
    end(std::nullopt, false);
  }
}

void Slot::read_supervisor() {
  Channel& channel = supervisor_->channel();
  channel.read();
  while (const std::optional<wire::Message> message = channel.next()) {
    if (const auto* exit = std::get_if<wire::Exited>(&*message)) {
      handle_exit(*exit);
    } else if (const auto* identity = std::get_if<wire::Identify>(&*message)) {
      supervisor_id_ = static_cast<ProcessId>(identity->pid);
    } else if (attempt_ && worker_ && !attempt_->is_signalled) {
      end(std::nullopt, false);
    }
  }
  if (channel.is_closed()) {
    supervisor_.reset();
    handle_exit({.error = std::string(kSupervisorDied)});
  }
}

void Slot::handle_exit(const wire::Exited& exit) {
  has_process_ = false;
  while (worker_ && read_worker()) {
  }
  worker_.reset();
  if (!attempt_) {
    return;
  }
  if (exit.outlived_grace) {
    events_.push_back(
        {attempt_->trial, attempt_->number,
         event::Notice{fmt::format("Trial {} did not exit within {:g} s and was killed.",
                                   attempt_->name, context_.options.grace_s)}});
  }
  std::optional<Failure> failure = attempt_->failure_after(exit);
  const bool has_crashed = failure && failure->kind == Failure::Kind::kCrashed;
  end(std::move(failure), has_crashed && !attempt_->is_stopped && is_interruption(exit));
}

void Slot::end(std::optional<Failure> failure, bool is_interrupted) {
  on_end_(*std::exchange(attempt_, std::nullopt), std::move(failure), is_interrupted);
}

}  // namespace tunewright
