#include <fmt/format.h>

#include "cli/reading.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "tunewright/error.h"
#include "ui/server.h"

namespace tunewright::cli {
namespace {

constexpr std::int64_t kUsualPort = 8642;
constexpr std::int64_t kHighestPort = 65535;

int serve_dashboard(const Arguments& arguments) {
  const std::int64_t port = arguments.integer("--port", 0).value_or(kUsualPort);
  if (port > kHighestPort) {
    throw InvalidArgument(fmt::format("--port is at most {}, not {}", kHighestPort, port));
  }
  ui::Server::Options options{.port = static_cast<int>(port),
                              .tries_later_ports = !arguments.has("--port"),
                              .needs_token = arguments.has("--token"),
                              .allowed_hosts = arguments.all("--allow-host"),
                              .allows_control = arguments.has("--control")};
  options.host = arguments.text("--host").value_or(options.host);
  if (options.host.empty()) {
    throw InvalidArgument("--host takes an address, such as 127.0.0.1");
  }
  ui::Server server(selected_path(arguments), options);
  print(server.url() + "\n");
  if (!server.has_experiments()) {
    print_aside("Warning: the folder holds no experiment yet.\n");
  }
  print_aside("Open this address in a browser. Ctrl-C stops the server.\n");
  server.run();
  return kSuccess;
}

}  // namespace

Subcommand ui_subcommand() {
  return {
      .name = "ui",
      .summary = "Serve a live dashboard",
      .operands = {{"DIR", "An experiment's directory, or a folder of them"}},
      .options = {{"--port", "N", "By default the first free one from 8642; 0 takes any"},
                  {"--host", "ADDRESS", "Listen here, not on 127.0.0.1, and ask for a token"},
                  {"--control", "", "Add buttons that steer the run; it always asks for a token"},
                  {"--token", "", "Ask for a token on 127.0.0.1 too"},
                  {"--allow-host", "NAME", "A further name by which browsers may reach it"},
                  {"--run", "N", "Only this one of the experiment's runs"}},
      .run = serve_dashboard};
}

}  // namespace tunewright::cli
