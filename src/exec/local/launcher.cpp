#include "exec/local/launcher.h"

#include "exec/local/attempt.h"
#include "exec/local/output_tail.h"
#include "exec/local/system_failures.h"
#include "os/memory_file.h"
#include "os/open_file.h"
#include "tunewright/error.h"

namespace tunewright {

LaunchContext::LaunchContext(LocalOptions given)
    : options(std::move(given)),
      setup(make_setup(options.worker)),
      trainable(options.trainable < 0 ? make_memory_file("nothing") : duplicate(options.trainable)),
      objects(options.worker.experiment),
      programs(options.supervisor) {}

Launcher::Launcher(LaunchContext& context, const WorkerResources& resources,
                   std::function<void()> on_change)
    : context_(context),
      environment_(make_environment(context.options.environment, resources)),
      on_change_(std::move(on_change)),
      output_(make_memory_file("tunewright-server-output")),
      tail_(path_of(output_), 0) {
  Descriptor theirs = connect(context_.programs.start());
  start_program(*supervisor_, duplicate(output_.get()), std::move(theirs), std::nullopt);
  wire::Setup setup = context_.setup;
  setup.is_server = true;
  server_->send(std::move(setup));
}

Launcher::Launcher(std::shared_ptr<Launcher> parent, wire::Preload preload,
                   std::function<void()> on_change)
    : context_(parent->context_),
      parent_(std::move(parent)),
      on_change_(std::move(on_change)),
      output_(duplicate(parent_->output_.get())),
      tail_(path_of(output_), 0) {
  Descriptor theirs = connect(parent_->start_supervisor());
  parent_->start_worker(*supervisor_, *server_, std::move(theirs), {}, std::nullopt);
  server_->send(std::move(preload));
}

Descriptor Launcher::connect(Descriptor supervisor) {
  auto [ours, theirs] = make_socket_pair();
  supervisor_.emplace(context_.poller, Channel(std::move(supervisor)),
                      [this] { notify_of_change(&Launcher::read_supervisor); });
  server_.emplace(context_.poller, Channel(std::move(ours), &context_.objects),
                  [this] { notify_of_change(&Launcher::read_server); });
  return std::move(theirs);
}

Descriptor Launcher::start_supervisor() {
  if (state_ == State::kFresh) {
    return context_.programs.start();
  }
  auto [ours, theirs] = make_socket_pair();
  if (server_) {
    server_->send(wire::Fork{}, attach(std::move(theirs)));
  }
  return std::move(ours);
}

void Launcher::start_worker(Connection& supervisor, Connection& worker, Descriptor workers_end,
                            const std::string& log, std::optional<double> time_limit_s) {
  if (state_ == State::kFresh) {
    start_program(supervisor, open_log(log), std::move(workers_end), time_limit_s);
    worker.send(context_.setup);
    return;
  }
  supervisor.send(
      wire::Launch{
          .descriptors = 1, .time_limit_s = time_limit_s, .grace_s = context_.options.grace_s},
      attach(std::move(workers_end)));
}

void Launcher::start_program(Connection& supervisor, Descriptor output, Descriptor channel,
                             std::optional<double> time_limit_s) {
  supervisor.send(
      wire::Launch{.arguments = context_.options.arguments,
                   .environment = environment_,
                   .descriptors = 3,
                   .time_limit_s = time_limit_s,
                   .grace_s = context_.options.grace_s},
      attach(std::move(output), std::move(channel), duplicate(context_.trainable.get())));
}

void Launcher::stop_server() {
  server_.reset();
  if (supervisor_) {
    supervisor_->send(state_ == State::kLoading ? wire::Message(command::Kill{}) : wire::Expire{});
  }
  state_ = State::kDead;
}

void Launcher::notify_of_change(void (Launcher::*read)()) {
  const State before = state_;
  try {
    (this->*read)();
  } catch (const InvalidArgument& error) {
    on_server_exit({.error = error.what()});
  }
  if (state_ != before) {
    // A copy, since the call may destroy this launcher.
    const std::function<void()> on_change = on_change_;
    on_change();
  }
}

void Launcher::read_server() {
  while (server_ && server_->channel().read()) {
    std::optional<wire::Message> message = server_->channel().next();
    if (auto* ready = message ? std::get_if<wire::Ready>(&*message) : nullptr) {
      ready_ = std::move(*ready);
      state_ = State::kForking;
      if (!ready_.hazard.empty()) {
        stop_server();
        state_ = State::kFresh;
      }
    } else if (auto* done = message ? std::get_if<wire::Done>(&*message) : nullptr) {
      failure_ = std::move(done->failure).value_or(Failure{.kind = Failure::Kind::kSetup});
      stop_server();
    }
  }
  if (server_ && server_->channel().is_closed()) {
    server_.reset();
  }
}

void Launcher::read_supervisor() {
  Channel& channel = supervisor_->channel();
  channel.read();
  const std::optional<wire::Message> message = channel.next();
  const auto* exit = message ? std::get_if<wire::Exited>(&*message) : nullptr;
  if (exit != nullptr || channel.is_closed()) {
    read_server();
    on_server_exit(exit != nullptr ? *exit : wire::Exited{.error = std::string(kSupervisorDied)});
  }
}

void Launcher::on_server_exit(const wire::Exited& exit) {
  server_.reset();
  supervisor_.reset();
  if (state_ == State::kFresh || state_ == State::kDead) {
    return;
  }
  was_interrupted_ = is_interruption(exit);
  const bool is_setup = state_ == State::kLoading && !was_interrupted_;
  failure_ = {.kind = is_setup ? Failure::Kind::kSetup : Failure::Kind::kCrashed,
              .message = "the process that loads the trainable ended: " + describe(exit),
              .details = tail_.last_lines()};
  if (exit.is_refused) {
    failure_ = refused_start(exit.error);
  }
  state_ = State::kDead;
}

}  // namespace tunewright
