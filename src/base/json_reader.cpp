#include <fmt/format.h>

#include <array>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/codec.h"
#include "base/json.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

struct Literal {
  std::string_view token;
  Value value;
};

// The JSON library rejects NaN and Infinity. So each is overwritten with null before parsing, and a
// list records, in order, what each null in the text originally was.
std::vector<Value> replace_non_finite(std::string& text) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::array<Literal, 4> literals = {{{"null", {}},
                                            {"NaN", std::numeric_limits<double>::quiet_NaN()},
                                            {"Infinity", kInfinity},
                                            {"-Infinity", -kInfinity}}};
  std::vector<Value> meanings;
  std::string replaced;
  bool in_string = false;
  for (std::string_view rest = text; !rest.empty();) {
    const auto* literal = std::ranges::find_if(
        literals, [&](const Literal& each) { return !in_string && rest.starts_with(each.token); });
    if (literal != literals.end()) {
      meanings.push_back(literal->value);
      replaced += "null";
      rest.remove_prefix(literal->token.size());
      continue;
    }
    in_string = in_string != (rest[0] == '"');
    const std::string_view taken = rest.substr(0, in_string && rest[0] == '\\' ? 2 : 1);
    replaced += taken;
    rest.remove_prefix(taken.size());
  }
  text = std::move(replaced);
  return meanings;
}

class Builder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit Builder(std::vector<Value> nulls) : nulls_(std::move(nulls)) {}

  Value take() { return std::move(root_); }

  bool null() override { return add(next_null_ < nulls_.size() ? nulls_[next_null_++] : Value()); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override {
    return std::in_range<std::int64_t>(value) ? add(value) : add(static_cast<double>(value));
  }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Map()); }
  bool start_array(std::size_t /*size*/) override { return open(List()); }
  bool key(string_t& key) override {
    open_.back().key = std::move(key);
    return true;
  }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::detail::exception& error) override {
    const std::string_view message = error.what();
    throw InvalidArgument(fmt::format("bad JSON:{}", message.substr(message.find(']') + 1)));
  }

 private:
  bool add(Value value) {
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (Entry& parent = open_.back(); parent.value.is_list()) {
      parent.value.as_list().items.push_back(std::move(value));
    } else {
      parent.value.as_map().set(parent.key, std::move(value));
    }
    return true;
  }

  bool open(Value container) {
    if (open_.size() >= kMaxDepth) {
      throw InvalidArgument(fmt::format("JSON is nested more than {} deep", kMaxDepth));
    }
    open_.push_back({"", std::move(container)});
    return true;
  }

  bool close() {
    Value container = std::move(open_.back().value);
    open_.pop_back();
    return add(std::move(container));
  }

  std::vector<Value> nulls_;
  std::size_t next_null_ = 0;
  std::vector<Entry> open_;  // each container, with the key that it is waiting to fill
  Value root_;
};

}  // namespace

Value parse_json(std::string_view text) {
  std::string standard(text);
  Builder builder(replace_non_finite(standard));
  nlohmann::json::sax_parse(standard, &builder);
  return builder.take();
}

}  // namespace tunewright
