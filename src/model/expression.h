#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tunewright/value.h"

namespace tunewright {

// A condition written as text, in a subset of Python's syntax: "a < b", "latency <= 20",
// "opt == 'adam' or 0.1 <= momentum < 0.9". A name is a flat key, so a slash without spaces is part
// of it; any other key goes between backticks.
class Expression {
 public:
  // The value of names()[index], or nothing if there is none.
  using Lookup = std::function<std::optional<Value>(std::size_t index)>;

  // Safe on any text: throws InvalidArgument, with the column, unless it is a condition.
  explicit Expression(std::string text);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  // How far the condition is from holding: it holds if this is <= 0. Nullopt if the answer depends
  // on a name without a value. Throws InvalidArgument for arithmetic on what is not a number.
  [[nodiscard]] std::optional<double> violation(const Lookup& lookup) const;
  [[nodiscard]] std::optional<double> violation(const Map& values) const;

 private:
  // Those from kLess on are conditions; the others give values.
  enum class Op : std::uint8_t {
    kLiteral,
    kName,
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kModulo,
    kPower,
    kAbs,
    kMin,
    kMax,
    kLess,
    kLessOrEqual,
    kEqual,
    kAnd,
    kOr,
    kNot,
  };
  struct Term {
    Op op = Op::kLiteral;
    std::size_t left = 0;  // a term, or a name's index
    std::size_t right = 0;
    Value literal;
  };
  class Parser;
  class Evaluator;

  std::string text_;
  std::vector<std::string> names_;
  std::vector<Term> terms_;
  std::size_t root_ = 0;
};

// Whether every condition holds. A condition that depends on an absent value counts as met.
bool meets_all(std::span<const Expression> conditions, const Map& values);

}  // namespace tunewright
