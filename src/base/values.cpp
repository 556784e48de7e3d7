#include "base/values.h"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>

#include "base/checksum.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

using FlatVisitor = std::function<void(std::string_view, const Value&)>;

void visit_flat(const Map& map, std::string& prefix, const FlatVisitor& visit) {
  const std::size_t length = prefix.size();
  for (const Entry& entry : map) {
    if (entry.value.is_map()) {
      visit_flat(entry.value.as_map(), prefix.append(entry.key).append("/"), visit);
    } else {
      visit(length == 0 ? entry.key : prefix.append(entry.key), entry.value);
    }
    prefix.resize(length);
  }
}

void append_repr(std::string& out, const Value& value);

void append_list(std::string& out, const List& list) {
  out += list.is_tuple ? '(' : '[';
  for (const Value& item : list.items) {
    out += &item == list.items.data() ? "" : ", ";
    append_repr(out, item);
  }
  out += !list.is_tuple ? "]" : list.items.size() == 1 ? ",)" : ")";
}

void append_map(std::string& out, const Map& map) {
  out += '{';
  for (const Entry& entry : map) {
    out += &entry == map.begin() ? "" : ", ";
    append_repr(out, entry.typed_key ? *entry.typed_key : Value(entry.key));
    out += ": ";
    append_repr(out, entry.value);
  }
  out += '}';
}

void append_repr(std::string& out, const Value& value) {
  switch (value.type()) {
    case Value::Type::kNull:
      out += "None";
      break;
    case Value::Type::kBool:
      out += value.as_bool() ? "True" : "False";
      break;
    case Value::Type::kInt:
      out += fmt::format_int(value.as_int()).c_str();
      break;
    case Value::Type::kFloat:
      append_float(out, value.as_double());
      break;
    case Value::Type::kString:
      out.append("'").append(value.as_string()).append("'");
      break;
    case Value::Type::kList:
      append_list(out, value.as_list());
      break;
    case Value::Type::kMap:
      append_map(out, value.as_map());
      break;
    case Value::Type::kOpaque:
      out += value.as_opaque()->text;
      break;
  }
}

// Edit distance, in which swapping two adjacent characters counts as one edit.
std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t j = 0; j < left.size(); ++j) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    ++row[0];
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = above[i - 1] + (left[j] == right[i - 1] ? 0 : 1);
      const bool is_swap = j > 0 && i > 1 && left[j] == right[i - 2] && left[j - 1] == right[i - 1];
      row[i] = std::min(
          {is_swap ? two_above[i - 2] + 1 : replaced, replaced, above[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::shared_ptr<const Opaque> make_opaque(std::string text, std::string payload,
                                          std::shared_ptr<void> live) {
  return std::make_shared<const Opaque>(Opaque{.text = std::move(text),
                                               .digest = digest_of(payload),
                                               .payload = std::move(payload),
                                               .live = std::move(live)});
}

Entry make_entry(Value key, Value value) {
  Entry entry{to_text(key), std::move(value)};
  if (!key.is_string()) {
    entry.typed_key = std::make_shared<const Value>(std::move(key));
  }
  return entry;
}

void for_each_flat(const Map& map, const FlatVisitor& visit) {
  std::string prefix;
  visit_flat(map, prefix, visit);
}

Map flatten(const Map& map) {
  Map flat;
  flat.reserve(map.size());
  for_each_flat(map, [&](std::string_view key, const Value& value) {
    flat.append({std::string(key), value});
  });
  return flat;
}

void deep_merge(Map& base, const Map& changes) {
  for (const Entry& change : changes) {
    Value* existing = base.find(change.key);
    if (existing == nullptr) {
      base.append(change);
    } else if (existing->is_map() && change.value.is_map()) {
      deep_merge(existing->as_map(), change.value.as_map());
    } else {
      *existing = change.value;
    }
  }
}

std::string to_text(const Value& value) {
  if (value.is_string()) {
    return value.as_string();
  }
  std::string text;
  append_repr(text, value);
  return text;
}

void append_float(std::string& out, double number) {
  if (std::isnan(number)) {
    out += "nan";
    return;
  }
  std::array<char, 32> buffer{};
  const std::string_view text(buffer.data(),
                              fmt::format_to(buffer.data(), FMT_COMPILE("{}"), number));
  out += text;
  if (text.find_first_of(".ei") == std::string_view::npos) {
    out += ".0";
  }
}

std::string_view type_name(const Value& value) {
  constexpr std::array<std::string_view, 8> kNames = {
      "nothing", "a boolean", "an integer", "a float", "a string", "a list", "a map", "an object"};
  return kNames[static_cast<std::size_t>(value.type())];
}

Value pack_numbers(std::span<const double> numbers) {
  return std::string(reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes());
}

std::vector<double> unpack_numbers(const Value& packed) {
  const std::string& bytes = packed.as_string();
  if (bytes.size() % sizeof(double) != 0) {
    throw InvalidArgument(fmt::format("{} bytes are not a whole count of numbers", bytes.size()));
  }
  std::vector<double> numbers(bytes.size() / sizeof(double));
  std::ranges::copy(bytes, reinterpret_cast<char*>(numbers.data()));
  return numbers;
}

std::string nearest_spelling(std::string_view word, std::span<const std::string> candidates) {
  std::string nearest;
  std::size_t least = std::max<std::size_t>(2, word.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    if (const std::size_t distance = edit_distance(word, candidate); distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

}  // namespace tunewright
