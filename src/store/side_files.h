#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>

#include "store/layout.h"

// The small files that belong to one run's store, and end with a checksum.
namespace tunewright {

inline constexpr std::array kSideFileNames = {layout::kPythonSettingsName,
                                              layout::kDefinitionCopyName};

// As "tuner.pkl" beside "store.db", and "tuner-3.pkl" beside "store-3.db".
std::filesystem::path side_file(const std::filesystem::path& store, const char* name);

// Atomic and synced.
void write_side_file(const std::filesystem::path& store, const char* name, std::string bytes);
// Nothing if the file is missing. Throws DamageError if it fails its checksum.
std::optional<std::string> read_side_file(const std::filesystem::path& store, const char* name);

}  // namespace tunewright
