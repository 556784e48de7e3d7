#pragma once

#include <memory>
#include <string>

#include "cli/spec/keys.h"
#include "cli/trial/program.h"
#include "tunewright/tune.h"

namespace tunewright::cli {

// What an experiment's description asks for, as far as it does not depend on where trials run.
struct Plan {
  Space space;
  TuneOptions options;
  Program program;
};

// Throws InvalidArgument, saying where. Reads no file but a policy to replay.
Plan read_plan(const Item& description);
// PBT mutates the space's own domains unless it is told others.
std::shared_ptr<Scheduler> read_scheduler(const Fields& fields, const Space& space);

}  // namespace tunewright::cli
