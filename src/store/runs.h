#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "tunewright/value.h"

// The runs that one experiment's directory holds.
namespace tunewright {

// The definition's `run_id`, which a run keeps wherever it is moved.
using RunId = std::int64_t;

struct RunFile {
  std::int64_t number = 0;  // from 1, in the order in which they began
  std::filesystem::path store;
  Map definition;  // empty if the run has not started, or its store cannot be read

  [[nodiscard]] std::optional<RunId> id() const;
  // Whether its directory stands for it, as the run that was started or resumed last.
  [[nodiscard]] bool is_latest() const;
};

// `store` is the path of a store's file.
RunFile read_run(const std::filesystem::path& store);
// By rising number.
std::vector<RunFile> runs_in(const std::filesystem::path& experiment);

// Throws InvalidArgument if there is none.
RunFile run_with_number(const std::filesystem::path& experiment, std::int64_t number);
// Throws StorageError if there is none.
RunFile run_with_id(const std::filesystem::path& experiment, RunId id);

}  // namespace tunewright
