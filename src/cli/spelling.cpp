#include "cli/spelling.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/values.h"

namespace tunewright::cli {

std::string unknown(std::string_view kind, std::string_view word,
                    const std::vector<std::string>& valid) {
  const std::string nearest = nearest_spelling(word, valid);
  const std::string advice = !nearest.empty() ? fmt::format("; did you mean '{}'?", nearest)
                             : valid.empty()
                                 ? ""
                                 : fmt::format("; valid are {}", fmt::join(valid, ", "));
  return fmt::format("unknown {} '{}'{}", kind, word, advice);
}

}  // namespace tunewright::cli
