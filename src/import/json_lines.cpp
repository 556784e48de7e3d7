#include "import/json_lines.h"

#include <fmt/format.h>

#include <cerrno>
#include <fstream>

#include "base/json.h"
#include "os/files.h"
#include "tunewright/error.h"

namespace tunewright {

void read_json_lines(const std::filesystem::path& file, const std::function<void(Map)>& visit) {
  std::ifstream stream(file);
  if (!stream) {
    files::fail("read", file, errno);
  }
  std::size_t number = 0;
  for (std::string line; std::getline(stream, line);) {
    ++number;
    try {
      if (line.find_first_not_of(" \r") != std::string::npos) {
        visit(std::move(parse_json(line).as_map()));
      }
    } catch (const InvalidArgument& error) {
      if (!stream.eof()) {
        throw InvalidArgument(fmt::format("{}:{}: {}", file.native(), number, error.what()));
      }
    }
  }
}

}  // namespace tunewright
