#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tunewright {

// Writes all that is intact in an experiment to `target`, which must be new or empty, as an
// experiment that can be read and resumed. The original is only read. Gives sentences for the user
// on what was rebuilt and what is lost. Throws InvalidArgument for a bad target, and StorageError
// if the experiment is running or nothing can be recovered.
std::vector<std::string> salvage_experiment(const std::filesystem::path& directory,
                                            const std::filesystem::path& target);

}  // namespace tunewright
