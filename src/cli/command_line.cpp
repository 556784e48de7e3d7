// The only file that includes CLI11, which is slow to compile.

#include "cli/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "cli/spelling.h"
#include "cli/terminal.h"
#include "os/build_info.h"
#include "tunewright/error.h"

namespace tunewright::cli {
namespace {

constexpr const char* kEpilogue = R"(Example:
  tunewright run --dir out --metric loss --mode min --samples 50 \
      --param 'lr=loguniform(1e-4,1e-1)' -- ./train --lr {lr}
  tunewright best out

'tunewright SUBCOMMAND --help' describes one subcommand.)";

void declare(CLI::App& app, const Subcommand& subcommand, Arguments& arguments) {
  const auto store_as = [&](const std::string& name) {
    return [&arguments, name](const CLI::results_t& values) {
      arguments.given[name] = values;
      return true;
    };
  };
  app.allow_extras()->footer(subcommand.epilogue);
  for (const Operand& operand : subcommand.operands) {
    app.add_option(operand.name, store_as(operand.name), operand.help)
        ->required(operand.is_required);
  }
  for (const Option& option : subcommand.options) {
    const std::string names =
        option.letter == 0 ? option.name : std::string{'-', option.letter, ','} + option.name;
    if (option.value.empty()) {
      app.add_flag_callback(
          names, [&arguments, name = option.name] { arguments.given[name] = {""}; }, option.help);
    } else {
      app.add_option(names, store_as(option.name), option.help)
          ->type_name(option.value)
          ->take_all();
    }
  }
}

void refuse_extra(const Subcommand& subcommand, const std::string& word) {
  if (!word.starts_with('-')) {
    throw InvalidArgument("unexpected argument '" + word + "'" +
                          (subcommand.takes_command ? "; the command goes after --" : ""));
  }
  std::vector<std::string> names;
  names.reserve(subcommand.options.size());
  for (const Option& option : subcommand.options) {
    names.push_back(option.name);
  }
  throw InvalidArgument(unknown("option", word.substr(0, word.find('=')), names));
}

void check_choices(const Subcommand& subcommand, const Arguments& arguments) {
  for (const Option& option : subcommand.options) {
    for (const std::string& value : arguments.all(option.name)) {
      if (!option.choices.empty() && std::ranges::count(option.choices, value) == 0) {
        throw InvalidArgument(option.name + ": " + unknown("value", value, option.choices));
      }
    }
  }
}

int run(const Subcommand& subcommand, std::vector<std::string> words) {
  constexpr std::size_t kHelpColumn = 32;
  Arguments arguments;
  if (const auto dashes = std::ranges::find(words, "--");
      subcommand.takes_command && dashes != words.end()) {
    arguments.command.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }
  CLI::App app(subcommand.summary, "tunewright " + subcommand.name);
  app.get_formatter()->column_width(kHelpColumn);
  declare(app, subcommand, arguments);
  std::ranges::reverse(words);  // as CLI11 takes them
  try {
    app.parse(words);
  } catch (const CLI::CallForHelp&) {
    print(app.help());
    return kSuccess;
  } catch (const CLI::ParseError& error) {
    throw InvalidArgument(error.what() + ("; see '" + app.get_name() + " --help'"));
  }
  for (const std::string& word : app.remaining()) {
    if (word != "--") {
      refuse_extra(subcommand, word);
    }
  }
  check_choices(subcommand, arguments);
  return subcommand.run(arguments);
}

std::string overview(std::span<const Subcommand> subcommands) {
  constexpr std::size_t kHelpColumn = 16;
  CLI::App app("Tunes the parameters of any program.", "tunewright");
  app.get_formatter()->column_width(kHelpColumn);
  app.footer(kEpilogue)
      ->require_subcommand(1)
      ->add_flag("--version")
      ->description("Print the version and the build");
  for (const Subcommand& subcommand : subcommands) {
    app.add_subcommand(subcommand.name, subcommand.summary);
  }
  return app.help();
}

}  // namespace

int dispatch(std::span<const Subcommand> subcommands, std::vector<std::string> words) {
  if (words.empty()) {
    print_aside(overview(subcommands));
    return kBadUsage;
  }
  if (words.front() == "help" && words.size() > 1) {
    words = {words[1], "--help"};
  }
  const std::string first = words.front();
  if (first == "--version") {
    print("tunewright " + std::string(product_version()) + " (" + describe_build() + ")\n");
    return kSuccess;
  }
  if (first == "--help" || first == "-h" || first == "help") {
    print(overview(subcommands));
    return kSuccess;
  }
  std::vector<std::string> names;
  for (const Subcommand& subcommand : subcommands) {
    if (subcommand.name == first) {
      return run(subcommand, {words.begin() + 1, words.end()});
    }
    names.push_back(subcommand.name);
  }
  throw InvalidArgument(unknown("subcommand", first, names));
}

}  // namespace tunewright::cli
