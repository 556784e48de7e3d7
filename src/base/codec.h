#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "tunewright/value.h"

// Values as MessagePack, for the store and the worker protocol. Extension types:
//   1  no data; as the first item of an array, it marks the rest as a tuple
//   2  an opaque value: three MessagePack strings (text, digest, payload). A payload of nil means
//      that the object folder holds it, in a file named by the digest.
namespace tunewright {

inline constexpr std::size_t kMaxDepth = 100;
inline constexpr std::size_t kMaxInlinePayload = 1024;

// Where large opaque values are kept, once each, outside the records that mention them.
class ObjectFolder {
 public:
  virtual ~ObjectFolder() = default;
  // Makes sure that the folder holds the object.
  virtual void keep(const Opaque& object) = 0;
};

// Appends to `out`. With a folder, payloads over kMaxInlinePayload go there.
void pack(std::string& out, const Value& value, ObjectFolder* folder = nullptr);
void pack(std::string& out, const Map& map, ObjectFolder* folder = nullptr);

// Safe on any bytes: throws InvalidArgument unless they are exactly one value, nested at most
// kMaxDepth deep (plus a few levels for the record around it). `object_folder` is the absolute path
// from which Opaque::file is formed.
Value unpack(std::string_view bytes, std::string_view object_folder = {});

// Map::number on a packed map, without building it.
std::optional<double> peek_number(std::string_view packed_map, std::string_view path);

}  // namespace tunewright
