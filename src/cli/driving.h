#pragma once

#include "cli/spec/item.h"

namespace tunewright::cli {

enum class Beginning : std::uint8_t {
  kNew,      // an experiment in the directory is an error
  kReplace,  // it is set aside
  kResume,
  kResumeAndRetry,
};

// Runs the experiment that is described, and gives the exit code.
int drive(const Item& description, Beginning beginning);

}  // namespace tunewright::cli
