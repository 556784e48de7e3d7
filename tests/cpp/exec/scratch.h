#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace tunewright {

// A folder that lasts for one test.
class Scratch {
 public:
  Scratch() : path_(std::filesystem::temp_directory_path() / "tunewright-exec-XXXXXX") {
    path_ = mkdtemp(path_.data());
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + "/" + name; }

  void append(const std::string& name, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(*this / name).parent_path());
    std::ofstream(*this / name, std::ios::app) << text;
  }

 private:
  std::string path_;
};

}  // namespace tunewright
