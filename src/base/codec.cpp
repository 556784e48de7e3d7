#include "base/codec.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <msgpack/null_visitor.hpp>
#include <msgpack/pack.hpp>
#include <msgpack/unpack.hpp>

#include "base/filtered_codec.h"
#include "base/utf8.h"
#include "base/values.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr std::int8_t kTupleMark = 1;
constexpr std::int8_t kOpaqueExtension = 2;
constexpr std::size_t kRecordDepth = 16;

std::uint32_t checked_size(std::size_t size) {
  if (!std::in_range<std::uint32_t>(size)) {
    throw InvalidArgument(fmt::format("a value of size {} is too large to store", size));
  }
  return static_cast<std::uint32_t>(size);
}

class Encoder {
 public:
  Encoder(std::string& out, ObjectFolder* folder) : sink_{out}, folder_(folder) {}

  void write(const Value& value) {
    switch (value.type()) {
      case Value::Type::kNull:
        packer_.pack_nil();
        break;
      case Value::Type::kBool:
        value.as_bool() ? packer_.pack_true() : packer_.pack_false();
        break;
      case Value::Type::kInt:
        packer_.pack_int64(value.as_int());
        break;
      case Value::Type::kFloat:
        write_float(value.as_double());
        break;
      case Value::Type::kString:
        write_string(value.as_string());
        break;
      case Value::Type::kList:
        write(value.as_list());
        break;
      case Value::Type::kMap:
        write(value.as_map());
        break;
      case Value::Type::kOpaque:
        write(*value.as_opaque());
        break;
    }
  }

  void write(const Map& map) {
    packer_.pack_map(checked_size(map.size()));
    for (const Entry& entry : map) {
      entry.typed_key ? write(*entry.typed_key) : write_string(entry.key);
      write(entry.value);
    }
  }

 private:
  struct Sink {
    std::string& out;
    void write(const char* bytes, std::size_t size) { out.append(bytes, size); }
  };

  // The packer's own pack_double would turn 2.0 into the integer 2.
  void write_float(double number) {
    std::array<char, 9> bytes{'\xcb'};
    const auto bits = std::bit_cast<std::uint64_t>(number);
    for (std::size_t i = 1; i < bytes.size(); ++i) {
      bytes[i] = static_cast<char>(bits >> (64 - (8 * i)));
    }
    sink_.write(bytes.data(), bytes.size());
  }

  void write_string(std::string_view text) {
    const std::uint32_t size = checked_size(text.size());
    is_utf8(text) ? packer_.pack_str(size) : packer_.pack_bin(size);
    sink_.write(text.data(), size);
  }

  void write(const List& list) {
    packer_.pack_array(checked_size(list.items.size() + (list.is_tuple ? 1 : 0)));
    if (list.is_tuple) {
      packer_.pack_ext(0, kTupleMark);
    }
    for (const Value& item : list.items) {
      write(item);
    }
  }

  void write(const Opaque& object) {
    const bool is_apart =
        !object.file.empty() || (folder_ != nullptr && object.payload.size() > kMaxInlinePayload);
    if (is_apart && folder_ != nullptr) {
      folder_->keep(object);
    }
    std::string body;
    Encoder fields(body, nullptr);
    fields.write_string(object.text);
    fields.write_string(object.digest);
    is_apart ? fields.write(Value()) : fields.write_string(object.payload);
    packer_.pack_ext(checked_size(body.size()), kOpaqueExtension);
    sink_.write(body.data(), body.size());
  }

  Sink sink_;
  msgpack::packer<Sink> packer_{sink_};
  ObjectFolder* folder_;
};

[[noreturn]] void malformed(std::string_view what) {
  throw InvalidArgument(fmt::format("malformed MessagePack: {}", what));
}

// Builds a value from the library's callbacks, whose names it must use.
class Decoder : public msgpack::null_visitor {
 public:
  // Reads the value at `offset` and moves past it.
  static Value read(std::string_view bytes, std::size_t& offset, std::string_view object_folder,
                    bool allows_extensions, KeyFilter filter = nullptr) {
    Decoder decoder(object_folder, allows_extensions, filter);
    try {
      if (!msgpack::parse(bytes.data(), bytes.size(), offset, decoder)) {
        malformed("it is cut short or has an unknown type");
      }
    } catch (const msgpack::unpack_error& error) {
      malformed(error.what());
    }
    return std::move(decoder.value_);
  }

  bool visit_nil() { return set(nullptr); }
  bool visit_boolean(bool value) { return set(value); }
  bool visit_positive_integer(std::uint64_t value) {
    return std::in_range<std::int64_t>(value) ? set(value) : set(static_cast<double>(value));
  }
  bool visit_negative_integer(std::int64_t value) { return set(value); }
  bool visit_float32(float value) { return set(static_cast<double>(value)); }
  bool visit_float64(double value) { return set(value); }
  bool visit_str(const char* text, std::uint32_t size) {
    if (!open_.empty() && std::exchange(open_.back().awaits_key, false)) {
      keys_.back() = {text, size};
      return true;
    }
    return set(std::string_view(text, size));
  }
  bool visit_bin(const char* bytes, std::uint32_t size) { return visit_str(bytes, size); }
  bool visit_ext(const char* data, std::uint32_t size) {
    if (!allows_extensions_ || size == 0) {
      malformed("a misplaced extension");
    }
    return skipped_ > 0 || (data[0] == kTupleMark ? mark_tuple() : set(read_opaque({data, size})));
  }

  bool start_array(std::uint32_t size) {
    if (skipped_ == 0) {
      open(List()).as_list().items.reserve(std::min(size, kMostReserved));
    }
    return true;
  }
  bool end_array() { return skipped_ > 0 || close(); }

  bool start_map(std::uint32_t size) {
    if (skipped_ == 0) {
      open(Map()).as_map().reserve(std::min(size, kMostReserved));
    }
    return true;
  }
  bool start_map_key() {
    if (skipped_ == 0) {
      open_.back().awaits_key = true;
      keys_.back() = {};
    }
    return true;
  }
  bool end_map_key() {
    if (skipped_ > 0 || (filter_ != nullptr && !filter_(keys_))) {
      ++skipped_;
    }
    return true;
  }
  bool end_map_value() {
    if (skipped_ == 1) {
      open_.back().typed_key.reset();
    }
    if (skipped_ > 0) {
      --skipped_;
    }
    return true;
  }
  bool end_map() { return skipped_ > 0 || close(); }

 private:
  // Damaged input can declare any size, so memory is reserved only up to a bound.
  static constexpr std::uint32_t kMostReserved = 64;
  static constexpr std::size_t kUsualDepth = 4;

  struct Open {
    Value container;
    bool awaits_key = false;
    std::optional<Value> typed_key;  // a map's present key, unless it is text
  };

  Decoder(std::string_view object_folder, bool allows_extensions, KeyFilter filter)
      : object_folder_(object_folder), allows_extensions_(allows_extensions), filter_(filter) {}

  // Constructs the value in its container, since moving a Value costs more than constructing one.
  template <typename Content>
  bool set(Content&& content) {
    if (skipped_ > 0) {
      return true;
    }
    if (open_.empty()) {
      value_ = Value(std::forward<Content>(content));
    } else if (Open& top = open_.back(); top.container.is_list()) {
      top.container.as_list().items.emplace_back(std::forward<Content>(content));
    } else if (std::exchange(top.awaits_key, false)) {
      top.typed_key.emplace(std::forward<Content>(content));
    } else if (top.typed_key) {
      top.container.as_map().append(
          make_entry(std::move(*top.typed_key), Value(std::forward<Content>(content))));
      top.typed_key.reset();
    } else {
      top.container.as_map().append(
          {std::string(keys_.back()), Value(std::forward<Content>(content))});
    }
    return true;
  }

  Value& open(Value container) {
    if (open_.size() >= kMaxDepth + kRecordDepth) {
      throw InvalidArgument(fmt::format("a value is nested more than {} deep", kMaxDepth));
    }
    open_.reserve(kUsualDepth);
    keys_.reserve(kUsualDepth);
    keys_.emplace_back();
    return open_.emplace_back(Open{std::move(container)}).container;
  }

  bool close() {
    Value container = std::move(open_.back().container);
    open_.pop_back();
    keys_.pop_back();
    return set(std::move(container));
  }

  bool mark_tuple() {
    if (open_.empty() || !open_.back().container.is_list()) {
      malformed("a tuple mark outside an array");
    }
    open_.back().container.as_list().is_tuple = true;
    return true;
  }

  [[nodiscard]] Value read_opaque(std::string_view data) const {
    if (data[0] != kOpaqueExtension) {
      malformed("an unknown extension");
    }
    std::size_t offset = 1;
    Opaque object;
    object.text = read(data, offset, {}, false).as_string();
    object.digest = read(data, offset, {}, false).as_string();
    // The digest names a file, so it must not be able to spell a path.
    const auto is_hex = [](unsigned char letter) { return std::isxdigit(letter) != 0; };
    if (object.digest.empty() || !std::ranges::all_of(object.digest, is_hex)) {
      malformed("an object's digest is not hexadecimal");
    }
    if (const Value payload = read(data, offset, {}, false); payload.is_null()) {
      object.file = fmt::format("{}/{}", object_folder_, object.digest);
    } else {
      object.payload = payload.as_string();
    }
    return std::make_shared<const Opaque>(std::move(object));
  }

  std::string_view object_folder_;
  bool allows_extensions_;
  KeyFilter filter_;
  std::size_t skipped_ = 0;  // nesting depth inside an entry that is being skipped
  std::vector<Open> open_;
  std::vector<std::string_view> keys_;  // the current key of each open container
  Value value_;
};

// Follows the keys of nested maps along a path, and ends the parse at the number there.
class Peeker : public msgpack::null_visitor {
 public:
  explicit Peeker(std::string_view path) : path_(path) {}

  [[nodiscard]] std::optional<double> found() const { return found_; }

  bool visit_boolean(bool value) { return visit_float64(value ? 1 : 0); }
  bool visit_positive_integer(std::uint64_t value) {
    return visit_float64(static_cast<double>(value));
  }
  bool visit_negative_integer(std::int64_t value) {
    if (in_key_) {
      return match(fmt::format_int(value).c_str());
    }
    return visit_float64(static_cast<double>(value));
  }
  bool visit_float32(float value) { return visit_float64(value); }
  bool visit_float64(double value) {
    if (in_key_) {
      return match(fmt::to_string(value));
    }
    if (matched_ == path_.size() + 1) {
      found_ = value;
    }
    return !found_;
  }
  bool visit_str(const char* text, std::uint32_t size) { return !in_key_ || match({text, size}); }

  bool start_array(std::uint32_t /*size*/) {
    matched_ = kOffPath;
    return true;
  }
  bool start_array_item() { return start_array(0); }
  bool start_map(std::uint32_t /*size*/) {
    starts_.push_back(matched_);
    return true;
  }
  bool start_map_key() {
    in_key_ = true;
    matched_ = kOffPath;
    return true;
  }
  bool end_map_key() {
    in_key_ = false;
    return true;
  }
  bool end_map() {
    starts_.pop_back();
    return true;
  }

 private:
  static constexpr std::size_t kOffPath = std::string_view::npos;

  bool match(std::string_view key) {
    if (const std::size_t start = starts_.back(); start <= path_.size()) {
      const std::string_view rest = path_.substr(start);
      if (rest.starts_with(key) && (rest.size() == key.size() || rest[key.size()] == '/')) {
        matched_ = start + key.size() + 1;
      }
    }
    return true;
  }

  std::string_view path_;
  std::vector<std::size_t> starts_;  // for each open map, where in the path its keys start
  std::size_t matched_ = 0;          // where the path goes on after the latest key
  bool in_key_ = false;
  std::optional<double> found_;
};

}  // namespace

void pack(std::string& out, const Value& value, ObjectFolder* folder) {
  Encoder(out, folder).write(value);
}

void pack(std::string& out, const Map& map, ObjectFolder* folder) {
  Encoder(out, folder).write(map);
}

Value unpack(std::string_view bytes, std::string_view object_folder) {
  return unpack_filtered(bytes, nullptr, object_folder);
}

Value unpack_filtered(std::string_view bytes, KeyFilter filter, std::string_view object_folder) {
  std::size_t offset = 0;
  Value value = Decoder::read(bytes, offset, object_folder, true, filter);
  if (offset != bytes.size()) {
    malformed("bytes follow the value");
  }
  return value;
}

std::optional<double> peek_number(std::string_view packed_map, std::string_view path) {
  Peeker peeker(path);
  msgpack::parse(packed_map.data(), packed_map.size(), peeker);
  return peeker.found();
}

}  // namespace tunewright
