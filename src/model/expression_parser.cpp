#include <fmt/format.h>

#include <algorithm>

#include "base/number_text.h"
#include "model/expression.h"
#include "tunewright/error.h"

namespace tunewright {
namespace {

constexpr std::size_t kMaxLength = 2000;
constexpr int kMaxNesting = 50;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
         static_cast<unsigned char>(c) >= 0x80;
}

}  // namespace

// Recursive descent, with Python's precedence. Each rule returns the index of its term.
class Expression::Parser {
 public:
  explicit Parser(Expression& expression) : out_(expression), rest_(expression.text_) {}

  std::size_t parse() {
    if (rest_.size() > kMaxLength) {
      throw InvalidArgument(fmt::format("a constraint may have at most {} characters", kMaxLength));
    }
    const std::size_t root = as_condition(disjunction());
    if (!skip_space().empty()) {
      refuse(rest_.starts_with('=') ? "'==' to compare" : "an operator or the end");
    }
    return root;
  }

 private:
  using Rule = std::size_t (Parser::*)();

  [[noreturn]] void refuse(std::string_view expected) const {
    throw InvalidArgument(fmt::format("constraint \"{}\": expected {} at column {}", out_.text_,
                                      expected, out_.text_.size() - rest_.size() + 1));
  }

  std::string_view skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    return rest_;
  }

  std::size_t name_length() const {
    std::size_t length = 0;
    const auto word_at = [&](std::size_t at) { return at < rest_.size() && is_word(rest_[at]); };
    while (word_at(length) ||
           (length > 0 && word_at(length + 1) && (rest_[length] == '/' || rest_[length] == '.'))) {
      ++length;
    }
    return length;
  }

  bool accept(std::string_view token) {
    if (!skip_space().starts_with(token) || (is_word(token[0]) && name_length() != token.size())) {
      return false;
    }
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) {
      refuse(fmt::format("'{}'", token));
    }
  }

  std::size_t add(Op op, std::size_t left, std::size_t right = 0) {
    out_.terms_.push_back({op, left, right});
    return out_.terms_.size() - 1;
  }

  std::size_t literal(Value value) {
    out_.terms_.push_back({.literal = std::move(value)});
    return out_.terms_.size() - 1;
  }

  std::size_t name(std::string_view text) {
    const auto index = std::ranges::find(out_.names_, text) - out_.names_.begin();
    if (index == std::ssize(out_.names_)) {
      out_.names_.emplace_back(text);
    }
    return add(Op::kName, static_cast<std::size_t>(index));
  }

  std::size_t nested(Rule rule) {
    if (++depth_ > kMaxNesting) {
      refuse("less nesting");
    }
    const std::size_t term = (this->*rule)();
    --depth_;
    return term;
  }

  // A bare name is a condition too: it holds unless it is False or 0.
  std::size_t as_condition(std::size_t term) {
    if (out_.terms_[term].op == Op::kName) {
      return add(Op::kNot, add(Op::kEqual, term, literal(0)));
    }
    if (out_.terms_[term].op < Op::kLess) {
      refuse("a comparison");
    }
    return term;
  }

  std::size_t as_operand(std::size_t term) const {
    if (out_.terms_[term].op >= Op::kLess) {
      refuse("a value, not a comparison,");
    }
    return term;
  }

  std::size_t join(std::string_view word, Op op, Rule rule) {
    std::size_t left = (this->*rule)();
    while (accept(word)) {
      left = as_condition(left);
      left = add(op, left, as_condition((this->*rule)()));
    }
    return left;
  }

  std::size_t disjunction() { return join("or", Op::kOr, &Parser::conjunction); }
  std::size_t conjunction() { return join("and", Op::kAnd, &Parser::negation); }
  std::size_t negation() {
    return accept("not") ? add(Op::kNot, as_condition(nested(&Parser::negation))) : comparison();
  }

  // a < b < c means a < b and b < c.
  std::size_t comparison() {
    std::size_t left = sum();
    if (accept("not")) {
      expect("in");
      return add(Op::kNot, membership(as_operand(left)));
    }
    if (accept("in")) {
      return membership(as_operand(left));
    }
    std::optional<std::size_t> chain;
    while (const auto link = compare(left)) {
      chain = chain ? add(Op::kAnd, *chain, *link) : *link;
    }
    return chain.value_or(left);
  }

  // Reads one operator and its right side, which then becomes `left`.
  std::optional<std::size_t> compare(std::size_t& left) {
    for (const std::string_view token : {"<=", ">=", "==", "!=", "<", ">"}) {
      if (accept(token)) {
        const std::size_t first = as_operand(left);
        left = as_operand(sum());
        if (token[0] == '=' || token[0] == '!') {
          const std::size_t equal = add(Op::kEqual, first, left);
          return token[0] == '=' ? equal : add(Op::kNot, equal);
        }
        const Op op = token.size() == 1 ? Op::kLess : Op::kLessOrEqual;
        return token[0] == '<' ? add(op, first, left) : add(op, left, first);
      }
    }
    return std::nullopt;
  }

  std::size_t membership(std::size_t item) {
    const bool square = accept("[");
    if (!square) {
      expect("(");
    }
    std::size_t any = add(Op::kEqual, item, operand());
    while (accept(",") && !skip_space().starts_with(square ? ']' : ')')) {
      any = add(Op::kOr, any, add(Op::kEqual, item, operand()));
    }
    expect(square ? "]" : ")");
    return any;
  }

  std::size_t operand() { return as_operand(nested(&Parser::sum)); }

  std::size_t fold(std::initializer_list<std::pair<std::string_view, Op>> operators, Rule rule) {
    std::size_t left = (this->*rule)();
    while (true) {
      const auto* found =
          std::ranges::find_if(operators, [&](const auto& entry) { return accept(entry.first); });
      if (found == operators.end()) {
        return left;
      }
      left = add(found->second, as_operand(left), as_operand((this->*rule)()));
    }
  }

  std::size_t sum() { return fold({{"+", Op::kAdd}, {"-", Op::kSubtract}}, &Parser::product); }
  std::size_t product() {
    return fold({{"*", Op::kMultiply}, {"/", Op::kDivide}, {"%", Op::kModulo}},
                &Parser::signed_power);
  }

  std::size_t signed_power() {
    if (accept("-")) {
      return add(Op::kSubtract, literal(0), as_operand(nested(&Parser::signed_power)));
    }
    const std::size_t base = atom();
    if (!accept("**")) {
      return base;
    }
    return add(Op::kPower, as_operand(base), as_operand(nested(&Parser::signed_power)));
  }

  std::size_t atom() {
    if (accept("(")) {
      const std::size_t inner = nested(&Parser::disjunction);
      expect(")");
      return inner;
    }
    const char first = rest_.empty() ? '\0' : rest_.front();
    if (is_digit(first) || first == '.') {
      return number();
    }
    if (first == '\'' || first == '"' || first == '`') {
      return first == '`' ? name(quoted()) : literal(quoted());
    }
    const std::string_view word = rest_.substr(0, name_length());
    if (word.empty()) {
      refuse("a name, a number or a quoted text");
    }
    rest_.remove_prefix(word.size());
    if (word == "True" || word == "true" || word == "False" || word == "false") {
      return literal(word.size() == 4);
    }
    if (word == "None" || word == "null") {
      return literal(nullptr);
    }
    return accept("(") ? call(word) : name(word);
  }

  std::size_t number() {
    double value = 0;
    const auto [end, error] = read_double(rest_, value);
    if (error != std::errc()) {
      refuse("a number");
    }
    rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
    return literal(value);
  }

  std::string_view quoted() {
    const std::size_t close = rest_.find(rest_.front(), 1);
    if (close == std::string_view::npos) {
      refuse("a closing quote for the one");
    }
    const std::string_view text = rest_.substr(1, close - 1);
    rest_.remove_prefix(close + 1);
    return text;
  }

  std::size_t call(std::string_view function) {
    if (function != "abs" && function != "min" && function != "max") {
      refuse("abs, min or max as the function");
    }
    std::size_t result = operand();
    if (function == "abs") {
      expect(")");
      return add(Op::kAbs, result, literal(0));
    }
    while (accept(",")) {
      result = add(function == "min" ? Op::kMin : Op::kMax, result, operand());
    }
    expect(")");
    return result;
  }

  Expression& out_;
  std::string_view rest_;
  int depth_ = 0;
};

Expression::Expression(std::string text) : text_(std::move(text)) { root_ = Parser(*this).parse(); }

}  // namespace tunewright
