#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tunewright::cli {

// "unknown key 'smaples'; did you mean 'samples'?", or with all that are valid if none is near.
std::string unknown(std::string_view kind, std::string_view word,
                    const std::vector<std::string>& valid);

}  // namespace tunewright::cli
