#pragma once

#include <array>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/trial/program.h"

namespace re2 {
class RE2;
}

namespace tunewright::cli {

struct ProgramReport {
  Map metrics;
  std::string checkpoint;  // a file or a folder, or empty
  bool waits = false;      // the program reads an answer
};

// Finds the reports in what a program prints. Safe on any bytes: throws InvalidArgument for a
// malformed report.
class ReportReader {
 public:
  static constexpr std::size_t kLongestLine = std::size_t{1} << 20;
  using Sink = std::function<void(ProgramReport)>;

  explicit ReportReader(const Program& program);

  // Forgets an earlier program's output.
  void reset();
  void feed(std::size_t stream, std::string_view bytes, const Sink& sink);
  // The output has ended.
  void finish(const Sink& sink);

 private:
  void read_line(std::string_view line, const Sink& sink);
  void match(std::string_view line, const Sink& sink);

  std::vector<std::pair<std::string, std::shared_ptr<const re2::RE2>>> patterns_;
  std::array<std::string, 2> unfinished_;
  Map matched_;
};

}  // namespace tunewright::cli
