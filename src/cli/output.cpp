#include "cli/output.h"

#include <utility>

#include "base/json.h"
#include "cli/terminal.h"
#include "os/system_error.h"

namespace tunewright::cli {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{256} << 10;

}  // namespace

std::string& Output::buffer() {
  if (buffer_.size() >= kPieceBytes) {
    flush();
  }
  return buffer_;
}

void Output::flush() {
  if (!path_) {
    print(buffer_);
  } else {
    if (!file_.is_open()) {
      file_.open(*path_, std::ios::binary);
    }
    if (!(file_ << buffer_ << std::flush)) {
      throw_write_error("write " + *path_);
    }
  }
  buffer_.clear();
}

void JsonListWriter::add(Value item) {
  // The item is indented as the only one of a list, whose brackets are then taken back.
  List alone;
  alone.items.push_back(std::move(item));
  std::string& text = output_.buffer();
  const std::size_t opening = text.size();
  append_json(text, Value(std::move(alone)), {.indent = 2, .strict = true});
  text[opening] = std::exchange(is_empty_, false) ? '[' : ',';
  text.resize(text.size() - std::string_view("\n]").size());
}

void JsonListWriter::finish() {
  output_.buffer() += is_empty_ ? "[]\n" : "\n]\n";
  output_.flush();
}

}  // namespace tunewright::cli
