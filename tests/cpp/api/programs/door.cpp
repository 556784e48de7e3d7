// Runs, through the public C++ API, the experiment that its argument describes in JSON. The Python
// tests compare it with the other doors, and run it on clusters and remote storage.
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <thread>

#include "base/json.h"
#include "tunewright/tunewright.h"

namespace {

using namespace tunewright;

// The same trainable as in tests/python/doors.py.
void descend(TrialContext& trial) {
  const std::int64_t x = trial["x"].as_int();
  std::int64_t step = 0;
  if (const auto folder = trial.checkpoint()) {
    std::ifstream(*folder + "/step") >> step;
  }
  while (++step <= 4) {
    if (x == 13 && step == 2) {
      throw std::runtime_error("unlucky");
    }
    const char* node = std::getenv("TEST_NODE");
    trial.report({{"loss", (x - 5) * (x - 5) + 12 / step}, {"node", node != nullptr ? node : ""}},
                 [&](const std::string& folder) { std::ofstream(folder + "/step") << step; });
    while (x == 99 && step == 1) {
      std::this_thread::sleep_for(std::chrono::seconds(1));
    }
  }
}

template <typename Field>
void assign(const Value& value, Field& field) {
  if constexpr (requires { field.has_value(); }) {
    assign(value, field.emplace());
  } else if constexpr (std::is_same_v<Field, std::string>) {
    field = value.as_string();
  } else if constexpr (std::is_same_v<Field, Map>) {
    field = value.as_map();
  } else if constexpr (std::is_arithmetic_v<Field>) {
    field = static_cast<Field>(value.number().value_or(0));
  } else if constexpr (requires { typename Field::mapped_type; }) {
    for (const Entry& entry : value.as_map()) {
      assign(entry.value, field[entry.key]);
    }
  } else {
    for (const Value& item : value.as_list().items) {
      assign(item, field.emplace_back());
    }
  }
}

TuneOptions options_of(const Map& given) {
  TuneOptions options{.isolation = Isolation::kProcesses,
                      .verbosity = 0,
                      .supervisor = SUPERVISOR,
                      .stops_on_signals = true};
  const auto read = [&](const char* name, auto& field) {
    if (const Value* value = given.find(name)) {
      assign(*value, field);
    }
  };
  read("directory", options.directory);
  read("num_samples", options.num_samples);
  read("searcher", options.searcher);
  read("seed", options.seed);
  read("confirm", options.confirm);
  read("cost_budget", options.cost_budget);
  read("cost_key", options.cost_key);
  read("points_to_evaluate", options.points_to_evaluate);
  read("constraints", options.constraints);
  read("result_constraints", options.result_constraints);
  read("stop", options.stop);
  read("time_budget_s", options.time_budget_s);
  read("trial_timeout_s", options.trial_timeout_s);
  read("stop_grace_s", options.stop_grace_s);
  read("max_failures", options.max_failures);
  read("fail_fast", options.fail_fast);
  read("cpus_per_trial", options.resources.cpu);
  read("max_concurrent", options.max_concurrent);
  read("num_cpus", options.num_cpus);
  read("num_gpus", options.num_gpus);
  read("keep_checkpoints", options.keep_checkpoints);
  read("keep_checkpoints_in_experiment", options.keep_checkpoints_in_experiment);
  read("resume", options.resume);
  read("backend", options.backend.name);
  read("address", options.backend.address);
  read("partition", options.backend.partition);
  read("max_jobs", options.backend.max_jobs);
  options.objectives = {{given["metric"].as_string(), parse_mode(given["mode"].as_string())}};
  if (const Value* scheduler = given.find("scheduler")) {
    options.scheduler = make_scheduler(scheduler->as_string(), given["scheduler_options"].as_map());
  }
  return options;
}

}  // namespace

int main(int /*count*/, char** arguments) {
  try {
    const Map given = parse_json(arguments[1]).as_map();
    const Results results =
        tune(descend, Space::from_description(given["space"]), options_of(given));
    std::cout << results.best().number << "\n";
    return 0;
  } catch (const InvalidArgument& error) {
    std::cerr << error.what() << "\n";
    return 2;
  } catch (const std::exception& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
