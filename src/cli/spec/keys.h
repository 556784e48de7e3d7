#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/spec/item.h"
#include "cli/subcommand.h"

// The keys of an experiment file, from which the flags and the JSON Schema are made too.
namespace tunewright::cli {

struct Key {
  enum class Type : std::uint8_t {
    kText,
    kTexts,  // one or a list; its flag may be repeated
    kInteger,
    kNumber,
    kSeconds,  // a number, or one with s, m, h or d
    kSwitch,
    kMap,     // its flag takes NAME=VALUE, and may be repeated
    kPolicy,  // a name, or a map with "name" and options
    kMaps,    // a list of maps
    kCommand,
  };

  std::string_view name;
  Type type;
  std::string_view value;  // as the help shows it
  std::string_view help;
  std::string_view flag = {};     // if it is not the name with dashes
  std::string_view choices = {};  // separated by blanks
};

std::span<const Key> experiment_keys();
// The flags of these keys, or of all.
std::vector<Option> flags_for(std::initializer_list<std::string_view> names = {});
Map experiment_schema();

// Overrides the description with the flags that were given.
void apply_flags(Item& description, const Arguments& arguments);
// Throws InvalidArgument for an unknown key, or a value of the wrong type.
void check_keys(const Item& description);

// For a description that has been checked. A null counts as absent.
class Fields {
 public:
  explicit Fields(const Item& description) : description_(description) {}

  [[nodiscard]] const Item* find(std::string_view key) const;
  [[nodiscard]] std::string text(std::string_view key, std::string_view otherwise = "") const;
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const;
  [[nodiscard]] std::optional<std::int64_t> integer(std::string_view key) const;
  // Also reads a duration, as seconds.
  [[nodiscard]] std::optional<double> number(std::string_view key) const;
  [[nodiscard]] bool is_on(std::string_view key, bool otherwise = false) const;
  [[nodiscard]] std::map<std::string, double> numbers(std::string_view key) const;
  [[nodiscard]] std::span<const Item> children(std::string_view key) const;

 private:
  const Item& description_;
};

}  // namespace tunewright::cli
