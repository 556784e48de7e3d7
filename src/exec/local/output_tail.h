#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace tunewright {

// Follows what is appended to a log file from now on, without holding it open.
class OutputTail {
 public:
  // A token bucket limits the console output: its size, and its refill rate.
  static constexpr std::size_t kBurstBytes = 32768;
  static constexpr double kRefillBytesPerSecond = 8192;

  OutputTail(std::string path, double now);

  // New whole lines, fit for a console. Output that comes too fast is replaced by a note. The
  // last call also gives an unfinished line.
  std::string read(double now, bool is_last);
  // The last few lines, whether or not `read` has given them.
  [[nodiscard]] std::string last_lines() const;

 private:
  std::string path_;
  std::int64_t start_;
  std::int64_t offset_;
  double allowance_ = kBurstBytes;
  double refilled_at_;
};

// Whole lines of valid UTF-8 without control codes. A line that carriage returns have
// redrawn keeps only its last state.
std::string to_console_text(std::string_view bytes);

}  // namespace tunewright
