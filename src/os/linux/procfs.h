#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tunewright {

// Readers of Linux's /proc, for the other files of this folder.

// The entries whose names are numbers: processes, threads or descriptors.
std::vector<int> list_numbered_entries(const char* directory);
// The number after the label, such as "VmHWM:", in a file of labelled lines.
std::optional<double> read_labelled_number(const std::string& path, std::string_view label);

}  // namespace tunewright
