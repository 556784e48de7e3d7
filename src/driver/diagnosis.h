#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tunewright {

// One part of what a run would find on this machine.
struct Diagnosis {
  std::string topic;  // "CPUs"
  std::string found;
  std::vector<std::string> warnings;  // what would make some runs slow or fail
  std::vector<std::string> problems;  // what would stop any run
};

// Contacts no cluster, and leaves nothing in `results`, which need not exist yet. `helpers` is the
// folder of the supervisor and the agent.
std::vector<Diagnosis> diagnose(const std::filesystem::path& results,
                                const std::filesystem::path& helpers);

}  // namespace tunewright
