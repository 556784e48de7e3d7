#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "tunewright/error.h"

namespace tunewright {

// One of an experiment's files no longer holds what was written. The message ends with advice on
// how to get the results back.
class DamageError : public StorageError {
 public:
  // `predicate` continues the file's name, as in "is truncated".
  DamageError(const std::filesystem::path& file, std::string_view predicate);

  // The message without the advice.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  std::string problem_;
};

}  // namespace tunewright
