#include "os/libraries.h"

#include <link.h>

#include <cstring>
#include <span>
#include <vector>

namespace tunewright {
namespace {

using Segments = std::vector<std::string_view>;

int add_constants(dl_phdr_info* library, std::size_t /*size*/, void* list) {
  Segments& segments = static_cast<std::vector<Segments>*>(list)->emplace_back();
  for (const auto& header : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    if (header.p_type == PT_LOAD && (header.p_flags & (PF_R | PF_W)) == PF_R) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
      segments.emplace_back(reinterpret_cast<const char*>(library->dlpi_addr + header.p_vaddr),
                            header.p_filesz);
    }
  }
  return 0;
}

std::vector<Segments> list_constants() {
  std::vector<Segments> libraries;
  dl_iterate_phdr(&add_constants, &libraries);
  return libraries;
}

}  // namespace

std::size_t count_libraries() { return list_constants().size(); }

bool libraries_contain(std::size_t first, std::size_t last, std::string_view text) {
  const std::vector<Segments> libraries = list_constants();
  for (std::size_t index = first; index < last && index < libraries.size(); ++index) {
    for (const std::string_view segment : libraries[index]) {
      if (memmem(segment.data(), segment.size(), text.data(), text.size()) != nullptr) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace tunewright
