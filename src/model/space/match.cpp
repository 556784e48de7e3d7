#include "model/space/match.h"

#include <algorithm>
#include <charconv>

#include "base/real_number.h"
#include "model/space/node.h"

namespace tunewright {
namespace {

std::string_view rest_after(std::string_view path, std::size_t length) {
  return path.substr(std::min(length + 1, path.size()));
}

const Value* find_item(const List& list, std::string_view path) {
  const std::string_view digits = path.substr(0, path.find('/'));
  const char* const last = digits.data() + digits.size();
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(digits.data(), last, index);
  if (error != std::errc() || end != last || index >= list.items.size()) {
    return nullptr;
  }
  return find_path(list.items[index], rest_after(path, digits.size()));
}

bool constant_fits(const Value& constant, const Value& value, Fit fit) {
  if (fit == Fit::kExact) {
    return constant == value;
  }
  if (constant.type() != value.type()) {
    return real_number(constant) && real_number(constant) == real_number(value);
  }
  if (constant.is_opaque()) {
    return constant == value ||
           stable_text(*constant.as_opaque()) == stable_text(*value.as_opaque());
  }
  if (constant.is_list()) {
    return std::ranges::equal(
        constant.as_list().items, value.as_list().items,
        [&](const Value& own, const Value& given) { return constant_fits(own, given, fit); });
  }
  if (constant.is_map()) {
    return (fit == Fit::kPartial || constant.as_map().size() == value.as_map().size()) &&
           std::ranges::all_of(value.as_map(), [&](const Entry& given) {
             const Value* own = constant.as_map().find(given.key);
             return own != nullptr && constant_fits(*own, given.value, fit);
           });
  }
  return constant == value;
}

bool map_fits(const Space::Node& node, const Map& map, Fit fit) {
  std::size_t matched = 0;
  auto child = node.children.begin();
  for (const Entry& field : node.value.as_map()) {
    if (const Value* given = map.find(field.key)) {
      if (!fits(*child, *given, fit)) {
        return false;
      }
      ++matched;
    } else if (fit != Fit::kPartial && child->node().kind != NodeKind::kConditional) {
      return false;
    }
    ++child;
  }
  return matched == map.size();
}

// Different objects can have one text, as all lambdas do. A value of that text may be any of them.
bool is_ambiguous(const std::vector<Space>& options, std::size_t first, const Value& value,
                  Fit fit) {
  const Value& found = options[first].node().value;
  return fit != Fit::kExact && found.is_opaque() &&
         std::ranges::any_of(options, [&](const Space& option) {
           const Value& other = option.node().value;
           return other.is_opaque() && other != found && fits(option, value, fit);
         });
}

}  // namespace

std::string join_path(std::string_view path, std::string_view key) {
  std::string joined(path);
  if (!joined.empty()) {
    joined += '/';
  }
  return joined.append(key);
}

bool is_within(std::string_view path, std::string_view ancestor) {
  return ancestor.empty() || (path.starts_with(ancestor) &&
                              (path.size() == ancestor.size() || path[ancestor.size()] == '/'));
}

const Value* find_path(const Value& root, std::string_view path) {
  if (path.empty()) {
    return &root;
  }
  if (root.is_map()) {
    return find_path(root.as_map(), path);
  }
  return root.is_list() ? find_item(root.as_list(), path) : nullptr;
}

const Value* find_path(const Map& root, std::string_view path) {
  if (const Value* direct = root.find(path)) {
    return direct;
  }
  // A key may itself hold slashes, so every split is tried.
  for (auto slash = path.find('/'); slash != std::string_view::npos;
       slash = path.find('/', slash + 1)) {
    const Value* head = root.find(path.substr(0, slash));
    if (const Value* found =
            head != nullptr ? find_path(*head, rest_after(path, slash)) : nullptr) {
      return found;
    }
  }
  return nullptr;
}

bool fits(const Space& space, const Value& value, Fit fit) {
  const Space::Node& node = space.node();
  switch (node.kind) {
    case NodeKind::kConstant:
      return constant_fits(node.value, value, fit);
    case NodeKind::kRange:
      return node.range.contains(value);
    case NodeKind::kFunction:
      return true;
    case NodeKind::kMap:
      return value.is_map() && map_fits(node, value.as_map(), fit);
    case NodeKind::kList:
      return value.is_list() && std::ranges::equal(node.children, value.as_list().items,
                                                   [&](const Space& item, const Value& given) {
                                                     return fits(item, given, fit);
                                                   });
    case NodeKind::kChoice:
    case NodeKind::kGrid:
    case NodeKind::kConditional:
      break;
  }
  return std::ranges::any_of(node.children,
                             [&](const Space& option) { return fits(option, value, fit); });
}

std::optional<std::size_t> find_option(const Space& space, const Value& value, Fit worst) {
  const std::vector<Space>& options = space.node().children;
  for (const Fit fit : {Fit::kExact, Fit::kLoose, Fit::kPartial}) {
    for (std::size_t index = 0; fit <= worst && index < options.size(); ++index) {
      if (fits(options[index], value, fit)) {
        return is_ambiguous(options, index, value, fit) ? std::nullopt : std::optional(index);
      }
    }
  }
  return std::nullopt;
}

bool has_object_key(const Map& map) {
  return std::ranges::any_of(
      map, [](const Entry& entry) { return entry.typed_key && entry.typed_key->is_opaque(); });
}

std::string stable_text(const Opaque& object) {
  constexpr std::string_view kMark = " at 0x";
  std::string text = object.text;
  for (auto at = text.find(kMark); at != std::string::npos; at = text.find(kMark, at)) {
    text.erase(at, text.find_first_not_of("0123456789abcdefABCDEF", at + kMark.size()) - at);
  }
  return text;
}

}  // namespace tunewright
