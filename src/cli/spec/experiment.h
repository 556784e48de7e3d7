#pragma once

#include <memory>
#include <string>

#include "cli/spec/keys.h"
#include "cli/trial/program.h"
#include "driver/spec.h"

namespace tunewright::cli {

// What a description asks for: an experiment, and the program that each of its trials runs.
struct CommandExperiment {
  ExperimentSpec spec;
  Program program;
};

// Throws InvalidArgument, saying where. The only file that it reads is a PBT policy to replay.
CommandExperiment read_experiment(const Item& description);
// Whether the key applies to one back end only.
bool is_backend_key(std::string_view key);
// PBT mutates the space's own domains unless it is given hyperparam_mutations.
std::shared_ptr<Scheduler> read_scheduler(const Fields& fields, const Space& space);

// The arguments of a request of kind kSet, from a description that has only the keys for them.
Map read_changes(const Item& description);

}  // namespace tunewright::cli
