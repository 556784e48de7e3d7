#include "cli/subcommand.h"

#include <fmt/format.h>

#include "base/number_text.h"
#include "tunewright/error.h"

namespace tunewright::cli {

std::vector<std::string> Arguments::all(const std::string& name) const {
  return has(name) ? given.at(name) : std::vector<std::string>();
}

std::optional<std::string> Arguments::text(const std::string& name) const {
  return has(name) ? std::optional(given.at(name).back()) : std::nullopt;
}

std::optional<std::int64_t> Arguments::integer(const std::string& name, std::int64_t least) const {
  const std::optional<std::string> digits = text(name);
  if (!digits) {
    return std::nullopt;
  }
  const std::optional<std::int64_t> number = parse_number<std::int64_t>(*digits);
  if (!number || *number < least) {
    throw InvalidArgument(
        fmt::format("{} takes a whole number of at least {}, not '{}'", name, least, *digits));
  }
  return number;
}

Operand directory_operand() { return {"DIR", "The experiment's directory"}; }

Option run_option() {
  return {"--run", "N", "Which of the directory's runs, from 1; by default the latest"};
}

Option json_option() { return {"--json", "", "Print JSON"}; }

}  // namespace tunewright::cli
