// The command line's readers of text: experiment files, domains, commands and programs' output.

#include <cstdint>
#include <string>

#include "cli/spec/document.h"
#include "cli/spec/domain.h"
#include "cli/spec/keys.h"
#include "cli/trial/report_reader.h"
#include "tunewright/space.h"

namespace {

void allow_refusal(const auto& action) {
  try {
    action();
  } catch (const tunewright::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is fine
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace tunewright::cli;
  const std::string text(reinterpret_cast<const char*>(data), size);
  allow_refusal([&] {
    const Item item = parse_document(text, "file");
    if (Item::load(item.save(), "store").value() != item.value()) {
      __builtin_trap();
    }
    allow_refusal([&] { check_keys(item); });
    tunewright::Space::from_description(with_domains(item));
  });
  allow_refusal([&] { parse_domain(text); });
  allow_refusal([&] {
    const Program program{.command = split_words(text), .parameters = {"a", "b"}};
    std::ignore = program.arguments_for({{"a", 1}}, {{"seed", 0}});
  });
  allow_refusal([&] {
    static ReportReader reader({.patterns = {{"a", "a=(\\S*)"}, {"b", "b(x)?"}}});
    const auto ignore = [](const ProgramReport& /*report*/) {};
    reader.reset();
    reader.feed(0, text, ignore);
    reader.finish(ignore);
  });
  return 0;
}
