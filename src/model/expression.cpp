#include "model/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/real_number.h"
#include "base/values.h"
#include "model/space/match.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

// The violation of a condition that fails by no measurable amount, as 1 < 1 does.
constexpr double kBarely = 1e-300;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// How far `left` is above `right`. Infinite for NaN, for which no comparison holds.
double excess(double left, double right) {
  if (left == right) {
    return 0;
  }
  return std::isnan(left - right) ? kInfinity : left - right;
}

}  // namespace

class Expression::Evaluator {
 public:
  Evaluator(const Expression& expression, const Lookup& lookup)
      : expression_(expression), lookup_(lookup) {}

  [[nodiscard]] std::optional<double> violation(std::size_t index) const {
    const Term& term = expression_.terms_[index];
    if (term.op == Op::kAnd || term.op == Op::kOr) {
      return combine(term);
    }
    if (term.op == Op::kNot) {
      const auto inner = violation(term.left);
      return inner ? std::optional(*inner == 0 ? 1 : -*inner) : inner;
    }
    if (term.op == Op::kEqual) {
      return difference(value(term.left), value(term.right));
    }
    const auto left = number(term.left);
    const auto right = number(term.right);
    if (!left || !right) {
      return std::nullopt;
    }
    const double above = excess(*left, *right);
    return above == 0 && term.op == Op::kLess ? kBarely : above;
  }

 private:
  // Three-valued logic: one operand may decide the result while the other is unknown.
  [[nodiscard]] std::optional<double> combine(const Term& term) const {
    const bool both = term.op == Op::kAnd;
    const auto settles = [&](std::optional<double> side) { return side && (*side > 0) == both; };
    const auto left = violation(term.left);
    if (settles(left)) {
      return left;
    }
    const auto right = violation(term.right);
    if (settles(right)) {
      return right;
    }
    if (!left || !right) {
      return std::nullopt;
    }
    return both ? std::max(*left, *right) : std::min(*left, *right);
  }

  static std::optional<double> operand_of(const Value& value) {
    return value.is_opaque() ? real_number(value) : value.number();
  }

  static std::optional<double> difference(const std::optional<Value>& left,
                                          const std::optional<Value>& right) {
    if (!left || !right) {
      return std::nullopt;
    }
    const std::optional<double> first = operand_of(*left);
    const std::optional<double> second = operand_of(*right);
    if (first && second) {
      return std::abs(excess(*first, *second));
    }
    return *left == *right ? 0 : 1;
  }

  [[nodiscard]] std::optional<Value> value(std::size_t index) const {
    const Term& term = expression_.terms_[index];
    if (term.op == Op::kLiteral) {
      return term.literal;
    }
    if (term.op == Op::kName) {
      return lookup_(term.left);
    }
    const auto left = number(term.left);
    const auto right = number(term.right);
    if (!left || !right) {
      return std::nullopt;
    }
    return compute(term.op, *left, *right);
  }

  [[nodiscard]] std::optional<double> number(std::size_t index) const {
    const auto found = value(index);
    if (!found || found->is_null()) {
      return std::nullopt;
    }
    if (!operand_of(*found)) {
      throw InvalidArgument(fmt::format("constraint \"{}\": {} is {}, not a number",
                                        expression_.text_, to_text(*found), type_name(*found)));
    }
    return operand_of(*found);
  }

  static double compute(Op op, double left, double right) {
    switch (op) {
      case Op::kAdd:
        return left + right;
      case Op::kSubtract:
        return left - right;
      case Op::kMultiply:
        return left * right;
      case Op::kDivide:
        return left / right;
      case Op::kModulo:
        return left - (right * std::floor(left / right));
      case Op::kPower:
        return std::pow(left, right);
      case Op::kAbs:
        return std::abs(left);
      case Op::kMin:
        return std::min(left, right);
      default:
        return std::max(left, right);
    }
  }

  const Expression& expression_;
  const Lookup& lookup_;
};

std::optional<double> Expression::violation(const Lookup& lookup) const {
  return Evaluator(*this, lookup).violation(root_);
}

std::optional<double> Expression::violation(const Map& values) const {
  return violation([&](std::size_t index) {
    const Value* value = find_path(values, names_[index]);
    return value != nullptr ? std::optional(*value) : std::nullopt;
  });
}

bool meets_all(std::span<const Expression> conditions, const Map& values) {
  return std::ranges::all_of(conditions, [&](const Expression& condition) {
    return condition.violation(values).value_or(0) <= 0;
  });
}

}  // namespace tunewright
