#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

// What a subcommand takes, as data: the parser, the help and the shell completions are made of it.
namespace tunewright::cli {

inline constexpr int kSuccess = 0;
inline constexpr int kFailure = 1;
inline constexpr int kBadUsage = 2;

struct Option {
  std::string name;   // "--dir"
  std::string value;  // "DIR", as the help shows it; empty for a switch
  std::string help;
  std::vector<std::string> choices;  // the only values that it takes, if there are any
  char letter = 0;                   // its short form
};

struct Operand {
  std::string name;  // "DIR"
  std::string help;
  bool is_required = true;
};

// What was given, by the name of the option or operand.
struct Arguments {
  std::map<std::string, std::vector<std::string>> given;
  std::vector<std::string> command;  // what follows "--"

  [[nodiscard]] bool has(const std::string& name) const { return given.contains(name); }
  [[nodiscard]] std::vector<std::string> all(const std::string& name) const;
  // The last value of an option that was given several times.
  [[nodiscard]] std::optional<std::string> text(const std::string& name) const;
  // Throws InvalidArgument for what is not a whole number of at least `least`.
  [[nodiscard]] std::optional<std::int64_t> integer(const std::string& name,
                                                    std::int64_t least) const;
};

struct Subcommand {
  std::string name;
  std::string summary;  // one line
  std::vector<Operand> operands;
  std::vector<Option> options;
  std::string epilogue;  // the end of its help
  bool takes_command = false;
  // Gives the exit code. It may throw: InvalidArgument means kBadUsage, anything else kFailure.
  int (*run)(const Arguments&) = nullptr;
};

Operand directory_operand();
Option json_option();
Option run_option();

}  // namespace tunewright::cli
