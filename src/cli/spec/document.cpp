#include "cli/spec/document.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "base/json.h"
#include "os/files.h"

namespace tunewright::cli {
namespace {

// Builds from events, since yaml-cpp's own tree would follow aliases without bound.
class ItemBuilder final : public YAML::EventHandler {
 public:
  explicit ItemBuilder(std::string name) : name_(std::move(name)) {}

  Item take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(has_begun_, true)) {
      at(mark).refuse("a second document begins; an experiment is one document");
    }
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add(at(mark), anchor); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) {
      at(mark).refuse("an alias refers to what holds it");
    }
    add(copy_of(found->second, open_.size(), mark), 0);
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    Item item = at(mark);
    item.text = text;
    item.is_quoted = tag == "!" || tag.ends_with(":str");
    if (tag.size() > 1 && !tag.starts_with("tag:yaml.org")) {
      item.refuse(
          fmt::format("the tag {} is not known; put text that starts with ! in quotes", tag));
    }
    add(std::move(item), anchor);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Item::Kind::kList, mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Item::Kind::kMap, mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Item item;
    YAML::anchor_t anchor = 0;
    std::optional<Item> key;  // a map's key whose value has yet to be read
    std::set<std::string> keys;
    std::vector<Item> merged;  // under "<<"
  };

  Item at(const YAML::Mark& mark) {
    Item item{.where = fmt::format("{}:{}", name_, mark.line + 1)};
    if (++items_ > kMostDocumentItems || bytes_ > kMostExpandedBytes) {
      item.refuse(fmt::format("with its aliases written out, it has over {} values or {} MiB",
                              kMostDocumentItems, kMostExpandedBytes >> 20));
    }
    return item;
  }

  void require_shallow(std::size_t depth, const YAML::Mark& mark) {
    if (depth >= kMostDocumentDepth) {
      at(mark).refuse(fmt::format("it is nested over {} deep", kMostDocumentDepth));
    }
  }

  // Counts an alias's copy against the limits before making it.
  Item copy_of(const Item& original, std::size_t depth, const YAML::Mark& mark) {
    const auto charge = [&](const auto& self, const Item& item, std::size_t level) -> void {
      bytes_ += item.text.size() + item.key.size();
      at(mark);
      for (const Item& child : item.children) {
        require_shallow(level, mark);
        self(self, child, level + 1);
      }
    };
    charge(charge, original, depth);
    return original;
  }

  void open(Item::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor) {
    require_shallow(open_.size(), mark);
    open_.push_back({at(mark), anchor});
    open_.back().item.kind = kind;
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    for (Item& source : done.merged) {
      for (Item& entry : source.children) {
        if (done.keys.insert(entry.key).second) {
          done.item.children.push_back(std::move(entry));
        }
      }
    }
    add(std::move(done.item), done.anchor);
  }

  void add(Item item, YAML::anchor_t anchor) {
    if (anchor != 0) {
      anchors_[anchor] = item;
    }
    if (open_.empty()) {
      root_ = std::move(item);
    } else if (Open& parent = open_.back(); !parent.item.is_map()) {
      parent.item.children.push_back(std::move(item));
    } else if (parent.key) {
      add_entry(parent, *std::exchange(parent.key, std::nullopt), std::move(item));
    } else if (item.kind == Item::Kind::kScalar) {
      parent.key = std::move(item);
    } else {
      item.refuse("a key must be text");
    }
  }

  static void add_entry(Open& map, const Item& key, Item value) {
    if (key.text == "<<" && !key.is_quoted) {
      std::vector<Item> sources =
          value.kind == Item::Kind::kList ? value.children : std::vector{value};
      for (Item& source : sources) {
        source.is_map() ? map.merged.push_back(std::move(source)) : key.refuse("<< takes maps");
      }
      return;
    }
    if (!map.keys.insert(key.text).second) {
      key.refuse(fmt::format("the key '{}' is given twice", key.text));
    }
    value.key = key.text;
    value.where = key.where;
    map.item.children.push_back(std::move(value));
  }

  std::string name_;
  Item root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Item> anchors_;
  std::size_t items_ = 0;
  std::size_t bytes_ = 0;
  bool has_begun_ = false;
};

// yaml-cpp's own messages, such as "illegal map value", do not mention invisible causes, such as
// tabs.
std::string hint_for(std::string_view text) {
  if (text.find("\n\t") != std::string_view::npos) {
    return "; YAML is indented with blanks, and this file has tabs";
  }
  if (text.find("\xC2\xA0") != std::string_view::npos) {
    return "; this file has no-break spaces, which YAML does not take for blanks";
  }
  if (text.starts_with("```")) {
    return "; remove the lines of backticks";
  }
  return "; check this line's indentation, and put text with : or # in quotes";
}

}  // namespace

Item parse_document(std::string text, const std::string& name) {
  if (text.size() > kMostDocumentBytes) {
    throw InvalidArgument(
        fmt::format("{} is over the limit of {} MiB", name, kMostDocumentBytes >> 20));
  }
  if (text.find('\n') == std::string::npos) {
    std::ranges::replace(text, '\r', '\n');
  }
  try {
    std::istringstream stream(text);
    ItemBuilder builder(name);
    for (YAML::Parser parser(stream); parser.HandleNextDocument(builder);) {
    }
    return builder.take();
  } catch (const YAML::Exception& error) {
    // JSON has escapes that yaml-cpp lacks, such as surrogate pairs.
    try {
      return Item::from_value(parse_json(text.erase(0, text.starts_with("\xEF\xBB\xBF") ? 3 : 0)),
                              name);
    } catch (const InvalidArgument&) {
      throw InvalidArgument(
          fmt::format("{}:{}: {}{}", name, error.mark.line + 1, error.msg, hint_for(text)));
    }
  }
}

Item read_document(const std::string& path) {
  std::optional<std::string> text = files::read(path, kMostDocumentBytes + 1);
  if (!text) {
    throw InvalidArgument(
        fmt::format("there is no file {}; a command to tune goes after --", path));
  }
  return parse_document(*std::move(text), path);
}

}  // namespace tunewright::cli
