#pragma once

#include <filesystem>
#include <string>

namespace tunewright::ui {

// The page as one HTML document that needs neither a server nor a network. `root` is an experiment
// or a folder of them. Throws InvalidArgument if it does not exist, and Error if the build has no
// Plotly.
std::string render_report(const std::filesystem::path& root);

}  // namespace tunewright::ui
