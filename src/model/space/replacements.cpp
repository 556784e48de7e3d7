#include "model/space/replacements.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/values.h"
#include "model/space/match.h"

namespace tunewright {
namespace {

// As many hexadecimal digits as an address has.
constexpr std::size_t kMinIdDigits = 12;

// The name of the domain that a description stands for, or empty.
std::string_view domain_named_by(const Value& description) {
  const Value* tag = description.is_map() ? description.as_map().find("$") : nullptr;
  return tag != nullptr && tag->is_string() ? tag->as_string() : std::string_view();
}

Value without_condition(const Value& description) {
  return domain_named_by(description) == "when" ? description.as_map().at("space") : description;
}

// Drops long hexadecimal ids, but not long decimal numbers.
std::string text_without_ids(const Opaque& object) {
  constexpr std::string_view kDigits = "0123456789abcdefABCDEF";
  std::string text = stable_text(object);
  for (auto at = text.find_first_of(kDigits); at != std::string::npos;) {
    const std::size_t end = std::min(text.find_first_not_of(kDigits, at), text.size());
    const bool is_id = end - at >= kMinIdDigits && text.find_first_not_of("0123456789", at) < end;
    if (is_id) {
      text.erase(at, end - at);
    }
    at = text.find_first_of(kDigits, is_id ? at : end);
  }
  return text;
}

// Equal for options that differ only in their domains and in what `name_object` leaves out.
std::string outline_of(const Value& option, std::string (*name_object)(const Opaque&)) {
  if (option.is_opaque()) {
    return "<" + name_object(*option.as_opaque()) + ">";
  }
  std::string text;
  if (option.is_list()) {
    for (const Value& item : option.as_list().items) {
      text += "[" + outline_of(item, name_object) + "]";
    }
  } else if (!option.is_map()) {
    text = to_text(option);
  } else if (domain_named_by(option).empty()) {
    for (const Entry& entry : option.as_map()) {
      text += entry.key + "{" + outline_of(entry.value, name_object) + "}";
    }
  }
  return text;
}

// The options of a choice or grid. Anything else is its own only option.
class OptionList {
 public:
  explicit OptionList(const Value& description) {
    const std::string_view name = domain_named_by(description);
    if (name != "choice" && name != "grid") {
      values.push_back(&description);
      return;
    }
    for (const Value& option : description.as_map().at("values").as_list().items) {
      values.push_back(&option);
    }
    fingerprints_ = description.as_map().find("fingerprints");
  }

  // Keys by which to pair options. An empty key pairs with nothing.
  [[nodiscard]] std::string digests(std::size_t index) const {
    return outline_of(*values[index], [](const Opaque& object) { return object.digest; });
  }
  [[nodiscard]] std::string fingerprint(std::size_t index) const {
    const Value* found =
        fingerprints_ != nullptr ? find_path(*fingerprints_, std::to_string(index)) : nullptr;
    return found != nullptr && found->is_string() ? found->as_string() : "";
  }
  [[nodiscard]] std::string text(std::size_t index) const {
    return "=" + outline_of(*values[index], text_without_ids);
  }

  std::vector<const Value*> values;

 private:
  const Value* fingerprints_ = nullptr;
};

class OptionPairing {
 public:
  OptionPairing(const OptionList& old, const OptionList& given)
      : old_(old), given_(given), partners_(old.values.size()), is_taken_(given.values.size()) {}

  // For each old option, the index of the new one that replaces it.
  std::vector<std::optional<std::size_t>> run() && {
    pair_by(&OptionList::digests, false);
    pair_by(&OptionList::fingerprint, false);
    pair_by(&OptionList::text, true);
    for (std::size_t index = 0; index < std::min(partners_.size(), is_taken_.size()); ++index) {
      const Value& option = *given_.values[index];
      // Tunewright 0.1 stored a mapping of any type but dict as one object.
      const bool is_regrouped =
          old_.values[index]->is_opaque() && option.is_map() && has_object_key(option.as_map());
      if (is_regrouped || old_.text(index) == given_.text(index)) {
        pair_if_free(index, index);
      }
    }
    return std::move(partners_);
  }

 private:
  using KeyOf = std::string (OptionList::*)(std::size_t) const;
  using IndicesByKey = std::unordered_map<std::string, std::vector<std::size_t>>;

  static IndicesByKey group(const OptionList& options, KeyOf key_of) {
    IndicesByKey groups;
    for (std::size_t index = 0; index < options.values.size(); ++index) {
      groups[(options.*key_of)(index)].push_back(index);
    }
    groups.erase("");
    return groups;
  }

  void pair_by(KeyOf key_of, bool must_be_unique) {
    IndicesByKey given = group(given_, key_of);
    for (const auto& [key, old] : group(old_, key_of)) {
      const std::vector<std::size_t>& candidates = given[key];
      if (!must_be_unique || (old.size() == 1 && candidates.size() == 1)) {
        for (std::size_t rank = 0; rank < std::min(old.size(), candidates.size()); ++rank) {
          pair_if_free(old[rank], candidates[rank]);
        }
      }
    }
  }

  void pair_if_free(std::size_t old, std::size_t given) {
    if (!partners_[old] && !is_taken_[given]) {
      partners_[old] = given;
      is_taken_[given] = true;
    }
  }

  const OptionList& old_;
  const OptionList& given_;
  std::vector<std::optional<std::size_t>> partners_;
  std::vector<bool> is_taken_;
};

bool holds_domain(const Value& description) {
  return !domain_named_by(description).empty() ||
         (description.is_map() &&
          std::ranges::any_of(description.as_map(), holds_domain, &Entry::value)) ||
         (description.is_list() && std::ranges::any_of(description.as_list().items, holds_domain));
}

}  // namespace

ObjectReplacements::ObjectReplacements(const Value& stored_space, const Value& new_space,
                                       const Value* earlier) {
  pair_parts("", stored_space, new_space);
  if (earlier == nullptr) {
    return;
  }
  auto carried_over = by_path_and_digest_;
  for (const Value& entry : earlier->as_list().items) {
    const std::vector<Value>& fields = entry.as_list().items;
    Value replacement = fields.at(2);
    apply_at(fields.at(0).as_string(), replacement);
    carried_over.try_emplace({fields.at(0).as_string(), fields.at(1).as_string()}, replacement);
  }
  by_path_and_digest_ = std::move(carried_over);
}

void ObjectReplacements::pair_options(const std::string& path, const Value& old,
                                      const Value& given) {
  const Value& before = without_condition(old);
  const Value& after = without_condition(given);
  if (!before.is_opaque() && domain_named_by(before).empty()) {
    pair_parts(path, before, after);
    return;
  }
  const OptionList old_options(before);
  const OptionList new_options(after);
  const auto partners = OptionPairing(old_options, new_options).run();
  for (std::size_t index = 0; index < partners.size(); ++index) {
    if (const std::optional<std::size_t> partner = partners[index]) {
      pair_parts(path, *old_options.values[index], *new_options.values[*partner]);
    }
  }
}

void ObjectReplacements::pair_parts(const std::string& path, const Value& old, const Value& given) {
  const std::string_view domain = domain_named_by(old);
  if (old.is_opaque()) {
    if (old != given && !holds_domain(given)) {
      by_path_and_digest_.try_emplace({path, old.as_opaque()->digest}, given);
    }
  } else if (domain == "choice" || domain == "grid") {
    pair_options(path, old, given);
  } else if (old.is_map() && given.is_map() && domain.empty()) {
    for (const Entry& entry : old.as_map()) {
      if (const Value* other = given.as_map().find(entry.key)) {
        pair_options(join_path(path, entry.key), entry.value, *other);
      }
    }
  } else if (old.is_list() && given.is_list()) {
    const std::vector<Value>& items = old.as_list().items;
    const std::vector<Value>& others = given.as_list().items;
    for (std::size_t index = 0; index < std::min(items.size(), others.size()); ++index) {
      pair_options(join_path(path, std::to_string(index)), items[index], others[index]);
    }
  }
}

bool ObjectReplacements::apply(Map& config) const {
  bool has_changed = false;
  for (Entry& entry : config) {
    has_changed |= !empty() && apply_at(entry.key, entry.value);
  }
  return has_changed;
}

bool ObjectReplacements::apply_at(const std::string& path, Value& value) const {
  bool has_changed = false;
  if (value.is_opaque()) {
    const auto found = by_path_and_digest_.find({path, value.as_opaque()->digest});
    has_changed = found != by_path_and_digest_.end() && found->second != value;
    if (has_changed) {
      value = found->second;
    }
  } else if (value.is_map()) {
    for (Entry& entry : value.as_map()) {
      has_changed |= apply_at(join_path(path, entry.key), entry.value);
    }
  } else if (value.is_list()) {
    std::size_t index = 0;
    for (Value& item : value.as_list().items) {
      has_changed |= apply_at(join_path(path, std::to_string(index++)), item);
    }
  }
  return has_changed;
}

Value ObjectReplacements::save() const {
  List entries;
  for (const auto& [place, replacement] : by_path_and_digest_) {
    entries.items.emplace_back(List{{place.first, place.second, replacement}});
  }
  return entries;
}

}  // namespace tunewright
