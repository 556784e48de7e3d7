// A worker program for the executor's tests. Each trial does what its config's "act" says.

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "../seeded_bytes.h"
#include "base/values.h"
#include "exec/worker/worker_program.h"
#include "os/open_file.h"
#include "os/signals.h"

namespace {

using namespace tunewright;

[[noreturn]] void hang() {
  while (true) {
    pause();
  }
}

// A grandchild in a session of its own, whose parent has already exited.
pid_t start_daemon() {
  auto [ours, theirs] = make_socket_pair();
  pid_t daemon = 0;
  if (fork() == 0) {
    setsid();
    std::signal(SIGTERM, SIG_IGN);
    if ((daemon = fork()) == 0) {
      hang();
    }
    _exit(write(theirs.get(), &daemon, sizeof(daemon)) > 0 ? 0 : 1);
  }
  wait(nullptr);
  return read(ours.get(), &daemon, sizeof(daemon)) > 0 ? daemon : 0;
}

// Goes on from its checkpoint, and reports each step with a new one and with a large object.
void count_steps(Worker& worker) {
  const wire::Assign& trial = worker.trial();
  std::ofstream(trial.config["ledger"].as_string(), std::ios::app)
      << trial.name + "/" + std::to_string(trial.attempt) + "\n";
  std::int64_t step = worker.counters().iteration;
  const bool is_intact = read_small_file(trial.config["data"].as_opaque()->file) == weights_at(0) &&
                         (!trial.restore || read_small_file(worker.locate(*trial.restore) +
                                                            "/weights") == weights_at(step));
  for (Worker::Order order; std::holds_alternative<command::Continue>(order) &&
                            ++step <= trial.config["steps"].as_int();) {
    const Map result{{"step", step},
                     {"is_intact", is_intact},
                     {"object", make_opaque("object", weights_at(step))}};
    order = worker.report(result, [&] {
      const std::string folder = worker.open_staging();
      std::ofstream(folder + "/weights") << weights_at(step);
      return worker.seal(folder);
    });
  }
}

void act(Worker& worker, DriverLink& link) {
  const std::string what = worker.trial().config["act"].as_string();
  if (what == "count") {
    count_steps(worker);
    return;
  }
  Map first{{"threads", std::getenv("OMP_NUM_THREADS")},
            {"devices", std::getenv("CUDA_VISIBLE_DEVICES")},
            {"supervisor", getppid()},
            {"config", worker.trial().config}};
  if (what == "daemon" || what == "deaf") {
    first.set("daemon", start_daemon());
    std::signal(SIGTERM, SIG_IGN);
  }
  if (!std::holds_alternative<command::Continue>(worker.report(first))) {
    return;
  }
  if (what == "hang" || what == "deaf") {
    hang();
  } else if (what == "abort") {
    std::ofstream(worker.open_staging() + "/half") << "written";
    std::puts("last words");
    std::abort();
  } else if (what == "exit") {
    _exit(3);
  } else if (what == "nonsense") {
    link.send(wire::Fork{});
    hang();
  }
}

}  // namespace

int main(int count, char** arguments) {
  WorkerProgram program;
  const std::string on_load = count > 1 ? arguments[1] : "";
  if (on_load == "thread") {
    std::thread(hang).detach();
  } else if (on_load == "hang") {
    hang();
  } else if (on_load == "crash") {
    std::puts("no such library");
    _exit(7);
  }
  if (program.setup().is_server) {
    if (!program.serve_forks(&fork)) {
      _exit(0);
    }
    program.supervise();
    unblock_signals();
  }
  Worker worker(program);
  while (worker.await_trial()) {
    worker.redirect_output();
    act(worker, program);
    worker.finish(std::nullopt, true);
  }
  _exit(0);
}
