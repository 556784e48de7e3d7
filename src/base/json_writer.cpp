#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/json.h"
#include "base/utf8.h"
#include "base/values.h"

// Written here because JSON libraries refuse the NaN and Infinity that result.json must hold.
namespace tunewright {
namespace {

bool is_plain(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return byte >= 0x20 && byte < 0x80 && letter != '"' && letter != '\\';
}

// Returns how many bytes of `text` it took.
std::size_t append_special(std::string& out, std::string_view text) {
  const auto byte = static_cast<unsigned char>(text[0]);
  if (byte >= 0x80) {
    const std::size_t length = utf8_length(text);
    out += length == 0 ? "\\ufffd" : text.substr(0, length);
    return std::max<std::size_t>(length, 1);
  }
  constexpr std::string_view kEscaped = "\"\\\n\r\t";
  if (const auto index = kEscaped.find(text[0]); index != std::string_view::npos) {
    out += '\\';
    out += "\"\\nrt"[index];
  } else {
    out += fmt::format("\\u{:04x}", byte);
  }
  return 1;
}

class Writer {
 public:
  Writer(std::string& out, const JsonStyle& style) : out_(out), style_(style) {}

  void write(const Value& value) {
    switch (value.type()) {
      case Value::Type::kNull:
        out_ += "null";
        break;
      case Value::Type::kBool:
        out_ += value.as_bool() ? "true" : "false";
        break;
      case Value::Type::kInt:
        out_ += fmt::format_int(value.as_int()).c_str();
        break;
      case Value::Type::kFloat:
        write_float(value.as_double());
        break;
      case Value::Type::kString:
        append_json_string(out_, value.as_string());
        break;
      case Value::Type::kList:
        enclose('[', ']', value.as_list().items, [&](const Value& item) { write(item); });
        break;
      case Value::Type::kMap:
        write(value.as_map());
        break;
      case Value::Type::kOpaque:
        append_json_string(out_, value.as_opaque()->text);
        break;
    }
  }

  void write(const Map& map) {
    const auto write_entry = [&](const Entry& entry) {
      append_json_string(out_, entry.key);
      out_ += ": ";
      write(entry.value);
    };
    if (!style_.sort_keys) {
      enclose('{', '}', map, write_entry);
      return;
    }
    std::vector<std::reference_wrapper<const Entry>> sorted(map.begin(), map.end());
    std::ranges::sort(sorted, [](const Entry& a, const Entry& b) { return a.key < b.key; });
    enclose('{', '}', sorted, write_entry);
  }

 private:
  void write_float(double number) {
    if (std::isfinite(number)) {
      append_float(out_, number);
    } else if (style_.strict) {
      out_ += "null";
    } else {
      out_ += std::isnan(number) ? "NaN" : number > 0 ? "Infinity" : "-Infinity";
    }
  }

  template <typename Items, typename WriteItem>
  void enclose(char open, char close, const Items& items, const WriteItem& write_item) {
    out_ += open;
    ++depth_;
    bool is_first = true;
    for (const auto& item : items) {
      if (!std::exchange(is_first, false)) {
        out_ += style_.indent > 0 ? "," : ", ";
      }
      break_line();
      write_item(item);
    }
    --depth_;
    if (!is_first) {
      break_line();
    }
    out_ += close;
  }

  void break_line() {
    if (style_.indent > 0) {
      out_.append("\n").append(depth_ * static_cast<std::size_t>(style_.indent), ' ');
    }
  }

  std::string& out_;
  const JsonStyle& style_;
  std::size_t depth_ = 0;
};

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  while (!text.empty()) {
    const auto plain =
        static_cast<std::size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
    out += text.substr(0, plain);
    text.remove_prefix(plain);
    if (!text.empty()) {
      text.remove_prefix(append_special(out, text));
    }
  }
  out += '"';
}

void append_json(std::string& out, const Value& value, const JsonStyle& style) {
  Writer(out, style).write(value);
}

void append_json(std::string& out, const Map& map, const JsonStyle& style) {
  Writer(out, style).write(map);
}

std::string to_json(const Value& value, const JsonStyle& style) {
  std::string out;
  append_json(out, value, style);
  return out;
}

}  // namespace tunewright
