#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "driver/named_source.h"
#include "driver/progress.h"
#include "driver/restart.h"
#include "engine/observer.h"
#include "engine/resumption.h"
#include "engine/settings.h"
#include "exec/machine.h"
#include "exec/worker/native_worker.h"
#include "store/recorder.h"
#include "store/remote/object_store.h"
#include "tunewright/backend.h"
#include "tunewright/scheduler.h"

namespace tunewright {

// The ways into the library. A door fills in an ExperimentSpec and decides nothing.
enum class Door : std::uint8_t { kPython, kCpp, kCommand };

// What a run does with an experiment that its directory already holds.
enum class IfExists : std::uint8_t { kRefuse, kSetAside, kResume };

enum class Execution : std::uint8_t {
  kProcesses,     // each trial is a process of the worker program
  kThreads,       // each trial is a thread that calls ExperimentSpec::native_trial
  kCallerThread,  // one trial at a time, in a Worker that the door runs on Driver::executor()
};

// The program that loads the trainable and speaks the worker protocol.
struct WorkerSpec {
  std::vector<std::string> arguments;            // the first is its path
  std::map<std::string, std::string> variables;  // added to the environment of its machine
  int trainable = -1;                            // a descriptor that it inherits, or -1
  Map language_options;                          // passed on unread
  // Files that cluster nodes need: each a path here, and one in the node's code folder.
  std::vector<std::pair<std::string, std::string>> code;
};

// All that a run is asked to do. options.h lists the plain options, with their bounds and each
// door's spelling.
struct ExperimentSpec {
  Door door = Door::kCpp;
  Settings settings;           // objectives, limits, resources and retention
  bool checks_metrics = true;  // an objective that no trial reports ends the run
  std::string restore;         // a checkpoint from which every trial starts

  SearchOptions search;
  std::shared_ptr<Source> source;  // in place of `search`
  std::int64_t repeat = 1;
  bool confirm = false;
  std::optional<std::uint64_t> seed;     // drawn if unset; a resume keeps the stored one
  std::shared_ptr<Scheduler> scheduler;  // by default first in, first out
  std::shared_ptr<Stopper> stopper;

  // A path or a URI. With `remote`, a local directory that outlasts the run, or empty.
  std::string directory;
  std::shared_ptr<ObjectStore> remote;
  IfExists if_exists = IfExists::kSetAside;
  Resumption resumption;
  std::optional<RunId> resumed_run;  // with IfExists::kResume; by default the latest
  ProgramCall call;                  // from next_call, in a door whose program can be started again
  LogFiles log_files;
  Map definition;                    // the door's own keys of the stored definition
  std::vector<std::string> restart;  // the command with which `tunewright resume` goes on, if any

  Execution execution = Execution::kProcesses;
  WorkerSpec worker;
  NativeTrial native_trial;
  bool reuses_workers = false;
  double stop_grace_s = 10;
  std::string output_file = "output.log";  // for trials' standard output
  std::string errors_file = "output.log";
  bool echoes_output = true;

  BackendOptions backend;
  // What this machine offers, in place of what is detected.
  std::optional<double> num_cpus;
  std::optional<std::int64_t> num_gpus;
  std::optional<std::map<std::string, double>> custom_resources;
  std::optional<Machine> machine;  // an earlier result of offered_machine, in place of those three
  std::string supervisor;          // the path of tunewright-supervisor; the agent is beside it
  std::string python;  // the interpreter for Ray and for a URI; by default python_program()

  std::int64_t verbosity = 2;
  std::optional<Console> console;  // by default the standard streams
  std::string resume_hint;         // how to go on; by default with `tunewright resume`
  Hooks hooks;
  std::vector<std::shared_ptr<Observer>> observers;
};

// A spec with this door's defaults. They differ between doors only as this function says.
ExperimentSpec default_spec(Door door);
// The number of samples if the door is given none. The space and the budgets must be set.
std::optional<std::int64_t> default_num_samples(const ExperimentSpec& spec);

// "local", "ray" or "slurm", for a valid spec.
std::string backend_name(const ExperimentSpec& spec);

}  // namespace tunewright
