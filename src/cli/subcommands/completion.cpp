#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.h"
#include "cli/spelling.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "tunewright/error.h"

namespace tunewright::cli {
namespace {

// Where the function offers nothing, the shell completes file names.
constexpr const char* kBashScript = R"(_tunewright() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD-1]}} offers=
  [[ " ${{COMP_WORDS[*]:0:$COMP_CWORD}} " == *" -- "* ]] && return
  if ((COMP_CWORD == 1)); then
    offers='{} --help --version'
  else
    case "${{COMP_WORDS[1]}} $before $word" in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$offers" -- "$word"))
}}
complete -o default -F _tunewright tunewright
)";

std::string bash_script(const std::vector<Subcommand>& subcommands) {
  std::vector<std::string> names;
  std::string cases;
  for (const Subcommand& subcommand : subcommands) {
    names.push_back(subcommand.name);
    std::string options = "--help";
    for (const Option& option : subcommand.options) {
      options += " " + option.name;
      if (!option.choices.empty()) {
        cases += fmt::format("      '{} {} '*) offers='{}' ;;\n", subcommand.name, option.name,
                             fmt::join(option.choices, " "));
      }
    }
    cases += fmt::format("      '{} '*' -'*) offers='{}' ;;\n", subcommand.name, options);
  }
  return fmt::format(kBashScript, fmt::join(names, " "), cases);
}

std::string fish_script(const std::vector<Subcommand>& subcommands) {
  std::string script;
  for (const Subcommand& subcommand : subcommands) {
    script += fmt::format("complete -c tunewright -n __fish_use_subcommand -f -a {} -d {}\n",
                          subcommand.name, shell_quoted(subcommand.summary));
    for (const Option& option : subcommand.options) {
      const std::string value = !option.choices.empty()
                                    ? fmt::format(" -x -a '{}'", fmt::join(option.choices, " "))
                                : option.value.empty() ? ""
                                                       : " -r";
      script +=
          fmt::format("complete -c tunewright -n '__fish_seen_subcommand_from {}' -l {}{} -d {}\n",
                      subcommand.name, option.name.substr(2), value, shell_quoted(option.help));
    }
  }
  return script;
}

int print_completion(const Arguments& arguments) {
  const std::string shell = arguments.text("SHELL").value();
  if (shell == "bash") {
    print(bash_script(all_subcommands()));
  } else if (shell == "zsh") {
    print("autoload -U +X bashcompinit && bashcompinit\n" + bash_script(all_subcommands()));
  } else if (shell == "fish") {
    print(fish_script(all_subcommands()));
  } else {
    throw InvalidArgument(unknown("shell", shell, {"bash", "zsh", "fish"}));
  }
  return kSuccess;
}

}  // namespace

Subcommand completion_subcommand() {
  return {.name = "completion",
          .summary = "Print the script that lets a shell complete this command",
          .operands = {{"SHELL", "bash, zsh or fish"}},
          .epilogue =
              "In the shell's start-up file:\n"
              "  source <(tunewright completion bash)\n"
              "  source <(tunewright completion zsh)\n"
              "  tunewright completion fish | source",
          .run = print_completion};
}

}  // namespace tunewright::cli
