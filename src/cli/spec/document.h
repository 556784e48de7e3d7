#pragma once

#include <string>

#include "cli/spec/item.h"

namespace tunewright::cli {

inline constexpr std::size_t kMostDocumentBytes = std::size_t{1} << 20;
inline constexpr std::size_t kMostDocumentDepth = 32;
// Both limits apply to the document with its aliases expanded.
inline constexpr std::size_t kMostDocumentItems = 100'000;
inline constexpr std::size_t kMostExpandedBytes = std::size_t{16} << 20;

// Reads YAML or JSON. Safe on any bytes: throws InvalidArgument with the name and the line.
Item parse_document(std::string text, const std::string& name);
Item read_document(const std::string& path);

}  // namespace tunewright::cli
