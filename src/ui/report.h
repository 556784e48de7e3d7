#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace tunewright::ui {

struct Report {
  std::string html;                   // one document that needs neither a server nor a network
  std::vector<std::string> problems;  // one for each experiment that cannot be read
};

// `root` is an experiment or a folder of them. Throws InvalidArgument if it does not exist,
// StorageError if it holds no experiment that can be read, and Error if the build has no Plotly.
Report render_report(const std::filesystem::path& root);

}  // namespace tunewright::ui
