#pragma once

#include <string>
#include <string_view>

namespace tunewright {

// "linux" or "portable": the folder of src/os that the build has chosen.
std::string_view os_layer();
std::string_view product_version();
// As "commit 1a2b3c4, Linux x86_64, GCC 12.2.0, linux layer".
std::string describe_build();

}  // namespace tunewright
