#pragma once

#include <fstream>
#include <optional>
#include <string>

#include "tunewright/value.h"

namespace tunewright::cli {

// Text of any length, written in pieces to a file or to standard output. A file is not opened
// before the first piece is due. Throws Error if a piece cannot be written.
class Output {
 public:
  explicit Output(std::optional<std::string> path = std::nullopt) : path_(std::move(path)) {}

  // To append to. It is written out first if it has grown large.
  std::string& buffer();
  // Writes what is left. Without this call, that is dropped.
  void flush();

 private:
  std::optional<std::string> path_;
  std::ofstream file_;
  std::string buffer_;
};

// Writes what print_json does for a list, an item at a time.
class JsonListWriter {
 public:
  explicit JsonListWriter(Output& output) : output_(output) {}

  void add(Value item);
  // Closes the list and flushes the output.
  void finish();

 private:
  Output& output_;
  bool is_empty_ = true;
};

}  // namespace tunewright::cli
