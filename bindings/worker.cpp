#include "exec/worker/worker.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include <cerrno>
#include <cstdio>
#include <ctime>

#include "areas.h"
#include "base/mersenne_twister.h"
#include "base/overloaded.h"
#include "exec/local/assignment.h"
#include "exec/local/in_process_executor.h"
#include "exec/worker/staging.h"
#include "exec/worker/worker_program.h"
#include "model/space/match.h"
#include "os/build_info.h"
#include "os/host.h"
#include "os/memory_file.h"
#include "os/process.h"
#include "os/signal_watch.h"
#include "os/signals.h"
#include "os_string.h"
#include "values.h"

namespace tunewright::bindings {
namespace {

using namespace nb::literals;

enum class Order : std::uint8_t { kContinue, kSave, kSwitch, kStop, kFinalStop };

Order to_order(const Worker::Order& order) {
  return std::visit(Overloaded{[](const command::Continue&) { return Order::kContinue; },
                               [](const command::Save&) { return Order::kSave; },
                               [](const command::Switch&) { return Order::kSwitch; },
                               [](command::Stop stop) {
                                 return stop.is_final ? Order::kFinalStop : Order::kStop;
                               }},
                    order);
}

void run_signal_handlers() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) {
    throw nb::python_error();
  }
}

Counters to_counters(const nb::tuple& counters) {
  return {static_cast<std::int64_t>(to_value(counters[0]).as_double()),
          to_value(counters[1]).as_double(), to_value(counters[2]), to_value(counters[3])};
}

nb::tuple from_counters(const Counters& counters) {
  return nb::make_tuple(counters.iteration, counters.time_total_s,
                        to_python(counters.timesteps_total), to_python(counters.episodes_total));
}

// Takes None or (kind, message, details, exception).
std::optional<Failure> to_failure(nb::handle failure) {
  if (failure.is_none()) {
    return std::nullopt;
  }
  using Kind = Failure::Kind;
  const auto kind = nb::cast<std::string>(failure[0]);
  return Failure{.kind = kind == "setup"     ? Kind::kSetup
                         : kind == "storage" ? Kind::kStorage
                         : kind == "crashed" ? Kind::kCrashed
                                             : Kind::kRaised,
                 .message = nb::cast<std::string>(failure[1]),
                 .details = nb::cast<std::string>(failure[2]),
                 .exception = to_value(failure[3])};
}

Value live_object(nb::object object) {
  return std::make_shared<const Opaque>(Opaque{.live = share(std::move(object))});
}

// Replaces each opaque value by refer(payload, file), and each map that may have a type of its own
// by regroup(dict).
void replace_objects(Value& value, const nb::callable& refer, const nb::callable& regroup) {
  if (value.is_opaque()) {
    const Opaque& object = *value.as_opaque();
    value =
        live_object(refer(nb::bytes(object.payload.data(), object.payload.size()), object.file));
  } else if (value.is_list()) {
    for (Value& item : value.as_list().items) {
      replace_objects(item, refer, regroup);
    }
  } else if (value.is_map()) {
    for (Entry& entry : value.as_map()) {
      replace_objects(entry.value, refer, regroup);
      if (entry.typed_key) {
        Value key = *entry.typed_key;
        replace_objects(key, refer, regroup);
        entry.typed_key = std::make_shared<const Value>(std::move(key));
      }
    }
    if (has_object_key(value.as_map())) {
      value = live_object(regroup(to_python(value.as_map())));
    }
  }
}

// This machine's names, looked up once. A worker program is told them instead.
Stamper& machine_stamper() {
  static Stamper stamper;
  return stamper;
}

nb::tuple stamp(const nb::dict& given, double seconds, std::string trial_id,
                const nb::tuple& totals, const nb::tuple& since_restore) {
  Stamper& machine = machine_stamper();
  if (machine.hostname.empty()) {
    machine = {.hostname = host_name(), .node_ip = host_address()};
  }
  Stamper stamper{to_counters(totals), to_counters(since_restore), std::move(trial_id),
                  own_process_id(),    machine.hostname,           machine.node_ip};
  Map result = to_result(given);
  stamper.stamp(result, seconds, std::time(nullptr));
  return nb::make_tuple(to_python(result), from_counters(stamper.totals),
                        from_counters(stamper.since_restore));
}

ProcessId fork_interpreter() {
  PyOS_BeforeFork();
  const ProcessId pid = fork_process();
  const int code = errno;
  pid == 0 ? PyOS_AfterFork_Child() : PyOS_AfterFork_Parent();
  errno = code;
  return pid;
}

void supervise(WorkerProgram& program) {
  // The supervisor never runs Python again, so it prepares once for all of its forks.
  PyOS_BeforeFork();
  program.supervise();
  PyOS_AfterFork_Child();
  unblock_signals();
}

[[noreturn]] void exit_now(int code, int signal) {
  std::fflush(nullptr);
  if (signal != 0) {
    die_of(signal);
  }
  exit_at_once(code);
}

void bind_program(nb::module_& module) {
  nb::class_<WorkerProgram>(module, "WorkerProgram")
      .def("__init__",
           [](WorkerProgram* self) {
             const wire::Setup& setup = (new (self) WorkerProgram)->setup();
             machine_stamper() = {.hostname = setup.hostname, .node_ip = setup.node_ip};
           })
      .def_prop_ro("options", [](WorkerProgram& self) { return to_python(self.setup().options); })
      .def_prop_ro("is_server", [](WorkerProgram& self) { return self.setup().is_server; })
      .def("serve_forks", [](WorkerProgram& self) { return self.serve_forks(&fork_interpreter); })
      .def("supervise", &supervise);
  module.attr("TRAINABLE_DESCRIPTOR") = wire::kTrainableDescriptor;
  module.def("exit_now", &exit_now, "code"_a, "signal"_a,
             nb::sig("def exit_now(code: int, signal: int) -> typing.NoReturn"),
             "Flushes C's streams, and dies of the signal or, if that is 0, exits.");
}

void drive_in_process(Worker* self, Executor& executor, nb::callable step) {
  auto& link = dynamic_cast<InProcessExecutor&>(executor);
  link.drive_with([step = share(std::move(step))] {
    const nb::gil_scoped_acquire gil;
    return nb::cast<bool>((*step)());
  });
  new (self) Worker(link);
}

Order report(Worker& self, nb::handle metrics, const std::optional<std::string>& source, bool move,
             const std::string& name) {
  Map result = to_result(metrics);
  const nb::gil_scoped_release released;
  return to_order(self.report(std::move(result), [&]() -> std::optional<StagedCheckpoint> {
    if (!source) {
      return std::nullopt;
    }
    return move ? self.stage_move(*source, name) : self.stage_copy(*source, name);
  }));
}

Order report_saved(Worker& self, nb::handle metrics, const std::string& saved,
                   const std::string& name) {
  Map result = to_result(metrics);
  const nb::gil_scoped_release released;
  return to_order(self.report(std::move(result), [&] { return self.seal(saved, name); }));
}

Order answer_save(Worker& self, const std::optional<std::string>& saved, const std::string& name) {
  return to_order(self.saved(saved ? std::optional(self.seal(*saved, name)) : std::nullopt));
}

void bind_trial_facts(nb::class_<Worker>& worker) {
  worker.def_prop_ro("trial_id", [](Worker& self) { return self.trial().id; })
      .def_prop_ro("trial_seed", [](Worker& self) { return self.trial().seed; })
      .def_prop_ro("trial_name", [](Worker& self) { return self.trial().name; })
      .def_prop_ro("directory", &Worker::directory)
      .def_prop_ro("resources", [](Worker& self) { return to_python(self.trial().resources); })
      .def_prop_ro("gpus", [](Worker& self) { return self.trial().gpus; })
      .def_prop_ro(
          "group", [](Worker& self) { return self.trial().group; }, nb::rv_policy::move)
      .def_prop_ro("counters", [](Worker& self) { return from_counters(self.counters()); })
      .def_prop_ro("restore_path",
                   [](Worker& self) {
                     const std::optional<CheckpointRef>& restore = self.trial().restore;
                     return restore ? std::optional(self.locate(*restore)) : std::nullopt;
                   })
      .def("load_config", [](Worker& self) { return to_python(self.trial().config); })
      .def(
          "config_by_reference",
          [](Worker& self, const nb::callable& refer, const nb::callable& regroup) {
            Value config = self.trial().config;
            replace_objects(config, refer, regroup);
            return to_python(config);
          },
          "refer"_a, "regroup"_a,
          "The config, with refer(payload, file) in place of each pickled object, and "
          "regroup(dict) in place of each dict that has such a key.");
}

}  // namespace

void bind_worker(nb::module_& module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  bind_program(module);
  module.def("stamp", &stamp, "given"_a, "seconds"_a, "trial_id"_a, "totals"_a, "since_restore"_a,
             "The automatic keys for one result, and both sets of counters after it.");

  module.def("is_seeded_twister", &is_seeded_twister, "state"_a,
             "Whether these 624 words of a random.Random come from a seed that was given.");

  nb::enum_<Order>(module, "Order")
      .value("CONTINUE", Order::kContinue)
      .value("SAVE", Order::kSave)
      .value("SWITCH", Order::kSwitch)
      .value("STOP", Order::kStop)
      .value("FINAL_STOP", Order::kFinalStop);

  nb::class_<Membership>(module, "Membership")
      .def_ro("rank", &Membership::rank)
      .def_ro("size", &Membership::size)
      .def_ro("address", &Membership::address)
      .def_ro("port", &Membership::port)
      .def_ro("local_rank", &Membership::local_rank)
      .def_ro("local_size", &Membership::local_size)
      .def_ro("node_rank", &Membership::node_rank)
      .def("variables", &variables_of);

  module.def(
      "make_memory_file", [] { return make_memory_file("tunewright-trainable").release(); },
      "The descriptor of a new file in memory.");
  module.def(
      "path_for_children", [](int descriptor) { return OsString{path_for_children(descriptor)}; },
      "descriptor"_a);
  module.attr("OS_LAYER") = std::string(os_layer());
  module.attr("CHECKPOINT_DRAFT_PREFIX") = kCheckpointDraftPrefix;
  const nb::class_<Executor> executor(module, "Executor");
  nb::class_<Worker> worker(module, "Worker");
  worker
      .def(
          "__init__",
          [](Worker* self, WorkerProgram& program) {
            new (self) Worker(program, &run_signal_handlers);
          },
          "program"_a, nb::keep_alive<1, 2>())
      .def("__init__", &drive_in_process, "executor"_a, "step"_a, nb::keep_alive<1, 2>())
      .def("await_trial", &Worker::await_trial, Unlocked())
      .def("redirect_output", &Worker::redirect_output)
      .def("restart_clock", [](Worker& self) { self.resume_from(self.counters()); })
      .def(
          "resume_from",
          [](Worker& self, const nb::tuple& totals) { self.resume_from(to_counters(totals)); },
          "totals"_a)
      .def("send_notice", &Worker::send_notice, "text"_a)
      .def("open_staging", &Worker::open_staging, Unlocked())
      .def("find_latest_checkpoint", &Worker::find_latest_checkpoint)
      .def("report", &report, "metrics"_a, "source"_a.none(), "move"_a = false, "name"_a = "")
      .def("report_saved", &report_saved, "metrics"_a, "saved"_a, "name"_a = "")
      .def("answer_save", &answer_save, "saved"_a.none(), "name"_a = "", Unlocked())
      .def(
          "leave_checkpoint",
          [](Worker& self, const std::string& saved, const std::string& name) {
            self.send_final_checkpoint(self.seal(saved, name));
          },
          "saved"_a, "name"_a, Unlocked())
      .def(
          "finish",
          [](Worker& self, nb::handle failure, bool is_reusable) {
            self.finish(to_failure(failure), is_reusable);
          },
          "failure"_a.none(), "is_reusable"_a);
  bind_trial_facts(worker);
}

}  // namespace tunewright::bindings
