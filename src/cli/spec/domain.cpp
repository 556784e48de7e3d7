#include "cli/spec/domain.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "cli/spec/document.h"
#include "cli/spelling.h"
#include "tunewright/space.h"

namespace tunewright::cli {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";
constexpr std::string_view kNameLetters = "abcdefghijklmnopqrstuvwxyz_";
constexpr auto kDomains = std::to_array<std::string_view>(
    {"uniform", "loguniform", "quniform", "qloguniform", "randint", "lograndint", "qrandint",
     "qlograndint", "randn", "qrandn", "choice", "grid", "grid_search", "constant", "flag"});

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

Value range_of(const std::string& name, std::vector<Value> numbers) {
  const bool is_normal = name.ends_with("randn");
  std::vector<std::string> keys{is_normal ? "mean" : "lower", is_normal ? "sd" : "upper"};
  if (name.starts_with('q')) {
    keys.emplace_back("q");
  }
  if (name == "randn" && numbers.empty()) {
    numbers = {0, 1};
  }
  const auto is_number = [](const Value& value) { return value.is_int() || value.is_float(); };
  if (numbers.size() != keys.size() || !std::ranges::all_of(numbers, is_number)) {
    throw InvalidArgument(fmt::format("{} takes {} numbers: {}({}, {}{})", name, keys.size(), name,
                                      keys[0], keys[1], keys.size() > 2 ? ", q" : ""));
  }
  Map range{{"$", name}};
  for (std::size_t i = 0; i < keys.size(); ++i) {
    range.set(keys[i], numbers[i]);
  }
  return range;
}

class DomainParser {
 public:
  explicit DomainParser(std::string_view text) : rest_(trimmed(text)) {}

  [[nodiscard]] bool is_at_call() const {
    const std::size_t end = std::min(rest_.find_first_not_of(kNameLetters), rest_.size());
    return end > 0 && trimmed(rest_.substr(end)).starts_with('(');
  }

  Value whole() {
    Value domain = call(0);
    if (take("if ")) {
      const std::string parent(until(" \t=("));
      std::vector<Value> values;
      if (take("==")) {
        values = {argument(0)};
      } else if (take("in")) {
        values = arguments(0);
      } else {
        throw InvalidArgument("a condition is 'if NAME == VALUE' or 'if NAME in (VALUE, ...)'");
      }
      domain = Map{{"$", "when"}, {"parent", parent}, {"values", List{values}}, {"space", domain}};
    }
    if (!rest_.empty()) {
      throw InvalidArgument(fmt::format("unexpected '{}'", rest_));
    }
    return domain;
  }

 private:
  bool take(std::string_view token) {
    const bool is_there = rest_.starts_with(token);
    rest_ = trimmed(rest_.substr(is_there ? token.size() : 0));
    return is_there;
  }

  std::string_view until(std::string_view ends) {
    const std::string_view word = rest_.substr(0, rest_.find_first_of(ends));
    rest_ = trimmed(rest_.substr(word.size()));
    return trimmed(word);
  }

  Value call(std::size_t depth) {
    if (depth > kMostDocumentDepth) {
      throw InvalidArgument("it is nested too deep");
    }
    const std::string name(until("("));
    if (std::ranges::count(kDomains, name) == 0) {
      throw InvalidArgument(unknown("domain", name, {kDomains.begin(), kDomains.end()}) +
                            " (text that only looks like one goes in constant('...'))");
    }
    std::optional<Value> default_value;
    std::vector<Value> values = arguments(depth + 1, name == "constant" ? nullptr : &default_value);
    if (name == "constant") {
      return values.size() == 1 ? values.front()
                                : throw InvalidArgument("constant takes one value");
    }
    if (name == "flag") {
      values = values.empty()
                   ? std::vector<Value>{false, true}
                   : throw InvalidArgument(
                         "flag() takes no values: write the flag in the command, as {NAME?--flag}");
    }
    Value domain = name == "choice" || name == "flag" || name.starts_with("grid")
                       ? Map{{"$", name.starts_with("grid") ? "grid" : "choice"},
                             {"values", List{std::move(values)}}}
                       : range_of(name, std::move(values));
    if (default_value) {
      domain.as_map().set("default", std::move(*default_value));
    }
    return domain;
  }

  // Takes "default=VALUE", if that comes next.
  bool take_default(std::size_t depth, std::optional<Value>* default_value) {
    constexpr std::string_view kWord = "default";
    if (default_value == nullptr || !rest_.starts_with(kWord) ||
        !trimmed(rest_.substr(kWord.size())).starts_with('=')) {
      return false;
    }
    take(kWord);
    take("=");
    *default_value = argument(depth, ",)");
    return true;
  }

  // Arguments are in parentheses, and may also be in square brackets, as in Python's choice([1,
  // 2]).
  std::vector<Value> arguments(std::size_t depth, std::optional<Value>* default_value = nullptr) {
    std::vector<Value> values;
    if (!take("(")) {
      throw InvalidArgument("a ( is missing");
    }
    const bool is_bracketed = take("[");
    while (!rest_.empty() && !rest_.starts_with(is_bracketed ? ']' : ')')) {
      if (is_bracketed || !take_default(depth, default_value)) {
        values.push_back(argument(depth, is_bracketed ? ",]" : ",)"));
      }
      if (!take(",")) {
        break;
      }
    }
    const bool is_closed =
        !is_bracketed || (take("]") && (!take(",") || take_default(depth, default_value)));
    if (!is_closed || !take(")")) {
      throw InvalidArgument(
          "a , or ) is missing (inside YAML's { } or [ ], a domain needs quotes around it)");
    }
    return values;
  }

  Value argument(std::size_t depth, std::string_view ends = "") {
    if (rest_.starts_with('\'') || rest_.starts_with('"')) {
      const std::size_t end = rest_.find(rest_.front(), 1);
      if (end == std::string_view::npos) {
        throw InvalidArgument("a closing quote is missing");
      }
      const std::string_view text = rest_.substr(1, end - 1);
      rest_ = trimmed(rest_.substr(end + 1));
      return text;
    }
    if (is_at_call()) {
      return call(depth);
    }
    const std::string_view word = until(ends);
    return word.empty() ? throw InvalidArgument("a value is missing; empty text is ''")
                        : read_scalar(word);
  }

  std::string_view rest_;
};

}  // namespace

std::optional<Value> parse_domain(std::string_view text) {
  DomainParser parser(text);
  if (!parser.is_at_call()) {
    return std::nullopt;
  }
  Value description = parser.whole();
  // A condition is checked with the space that holds it.
  const Value* guarded = description.is_map() ? description.as_map().find("space") : nullptr;
  Space::from_description(guarded != nullptr ? *guarded : description);
  return description;
}

Value with_domains(const Item& item) {
  if (const Item* described = item.find(kDescribedKey)) {
    return described->value();
  }
  if (item.kind == Item::Kind::kScalar) {
    try {
      return parse_domain(item.text).value_or(item.value());
    } catch (const InvalidArgument& error) {
      item.refuse(fmt::format("{}{}{}", item.key, item.key.empty() ? "" : ": ", error.what()));
    }
  }
  List list;
  Map map;
  for (const Item& child : item.children) {
    item.is_map() ? map.append({child.key, with_domains(child)})
                  : list.items.push_back(with_domains(child));
  }
  for (const char* kind : {"choice", "grid"}) {
    const Value* options = map.find(kind);
    if (options != nullptr && options->is_list() &&
        map.size() == (map.contains("default") ? 2 : 1)) {
      Map domain{{"$", kind}, {"values", *options}};
      if (const Value* default_value = map.find("default")) {
        domain.set("default", *default_value);
      }
      return domain;
    }
  }
  return item.is_map() ? Value(std::move(map)) : Value(std::move(list));
}

std::vector<std::string> split_words(std::string_view text) {
  std::vector<std::string> words;
  bool is_in_word = false;
  char quote = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote == 0 && kBlanks.find(letter) != std::string_view::npos) {
      is_in_word = false;
      continue;
    }
    std::string& word = std::exchange(is_in_word, true) ? words.back() : words.emplace_back();
    const bool may_escape = letter == '\\' && i + 1 < text.size();
    if (may_escape &&
        (quote == 0 || (quote == '"' && (text[i + 1] == '"' || text[i + 1] == '\\')))) {
      word += text[++i];
    } else if (quote == 0 ? letter == '\'' || letter == '"' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else {
      word += letter;
    }
  }
  if (quote != 0) {
    throw InvalidArgument("a closing quote is missing");
  }
  return words;
}

}  // namespace tunewright::cli
