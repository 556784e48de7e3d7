#include "ui/server.h"

#include <fmt/format.h>
#include <httplib.h>

#include <cerrno>
#include <cstring>
#include <mutex>
#include <thread>

#include "base/json.h"
#include "os/host.h"
#include "os/listener.h"
#include "tunewright/error.h"
#include "ui/access.h"
#include "ui/assets.h"
#include "ui/connections.h"
#include "ui/site.h"

namespace tunewright::ui {
namespace {

constexpr std::string_view kBearer = "Bearer ";
constexpr std::string_view kSteeringPath = "/api/steer";
// Plotly sets bold text by style attributes, which can run nothing and load nothing.
constexpr const char* kServerPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; "
    "connect-src 'self'; "
    "img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
constexpr int kPortsToTry = 50;
constexpr int kLastPort = 65535;

const char* media_type(std::string_view name) {
  return name.ends_with(".js")    ? "text/javascript; charset=utf-8"
         : name.ends_with(".css") ? "text/css; charset=utf-8"
                                  : "text/html; charset=utf-8";
}

// The body goes through a content provider, since the library would spend seconds compressing a
// plain one.
void send(httplib::Response& response, int status, const char* type, std::string body) {
  response.status = status;
  const std::size_t size = body.size();
  response.set_content_provider(
      size, type,
      [body = std::move(body)](std::size_t offset, std::size_t length, httplib::DataSink& sink) {
        return offset < body.size() &&
               sink.write(body.data() + offset, std::min(length, body.size() - offset));
      });
}

// A browser sends the cookie for pages on the host's other ports too, but names their origin. A
// program names none, and has to give the token itself.
bool is_from_own_page(const httplib::Request& request) {
  const std::string origin = request.get_header_value("Origin");
  const std::string host = request.get_header_value("Host");
  return request.has_header("Origin") ? origin == "http://" + host || origin == "https://" + host
                                      : !request.has_header("Cookie");
}

void refuse(httplib::Response& response, int status, std::string_view reason) {
  send(response, status, "text/plain; charset=utf-8", fmt::format("{}\n", reason));
}

}  // namespace

// The library parses requests and formats responses, here in memory. Its own way of serving gives
// each connection a thread, and limits neither the time nor the size of a request.
class HttpHandler : public httplib::Server {
 public:
  [[nodiscard]] int socket() const { return svr_sock_; }

  // A template, since later versions of the library also take the two ends' addresses.
  template <typename Stream = httplib::detail::BufferStream>
  std::string respond(std::string_view request) {
    Stream stream;
    stream.write(request.data(), request.size());
    bool is_closed = false;
    // Overlapping ranges could make a response of any size.
    const std::function<void(httplib::Request&)> ignore_ranges = [](httplib::Request& parsed) {
      parsed.ranges.clear();
    };
    if constexpr (requires { this->process_request(stream, true, is_closed, ignore_ranges); }) {
      this->process_request(stream, true, is_closed, ignore_ranges);
    } else {
      this->process_request(stream, "", 0, "", 0, true, is_closed, ignore_ranges);
    }
    return stream.get_buffer().substr(request.size());
  }
};

class Server::Impl {
 public:
  Impl(const std::filesystem::path& root, const Options& options)
      : site_(root, options.allows_control),
        host_(options.host),
        access_{.hosts = options.allowed_hosts} {
    if (options.needs_token || options.allows_control || !is_local_name(host_)) {
      access_.token = random_token();
      access_.hosts.insert(access_.hosts.end(), {host_, host_name()});
    }
    configure();
    bind(options.port, options.tries_later_ports ? kPortsToTry : 1);
  }

  [[nodiscard]] std::string url() const {
    const std::string host = host_ == "0.0.0.0" || host_ == "::"    ? host_name()
                             : host_.find(':') != std::string::npos ? "[" + host_ + "]"
                                                                    : host_;
    return fmt::format("http://{}:{}/{}", host, port_,
                       access_.token.empty() ? "" : "?token=" + access_.token);
  }

  [[nodiscard]] bool has_experiments() const { return !site_.catalog().ids().empty(); }

  void run() {
    // A large experiment is read while the browser starts.
    const std::jthread reader([this] {
      const std::lock_guard hold(mutex_);
      site_.prepare();
    });
    serve_connections(http_.socket(),
                      [this](std::string_view request) { return http_.respond(request); });
  }

 private:
  void configure() {
    // The library's own options would let a second server share the port.
    http_.set_socket_options(allow_address_reuse);
    http_.set_tcp_nodelay(true);
    http_.set_default_headers({{"Content-Security-Policy", kServerPolicy},
                               {"X-Content-Type-Options", "nosniff"},
                               {"Cross-Origin-Resource-Policy", "same-origin"},
                               {"Referrer-Policy", "no-referrer"},
                               {"Cache-Control", "no-store"}});
    http_.set_pre_routing_handler(
        [this](const httplib::Request& request, httplib::Response& response) {
          if (admit(request, response)) {
            route(request, response);
          }
          return httplib::Server::HandlerResponse::Handled;
        });
  }

  void bind(int first, int count) {
    errno = 0;
    port_ = first == 0 ? http_.bind_to_any_port(host_) : -1;
    for (int port = first; first != 0 && port_ < 0 && port < first + count; ++port) {
      port_ = port <= kLastPort && http_.bind_to_port(host_, port) ? port : -1;
    }
    if (port_ < 0) {
      throw Error(fmt::format("cannot listen on port {} of {}: {}", first, host_,
                              errno != 0 ? std::strerror(errno) : "there is no such address"));
    }
  }

  // Whether the request may be answered. If not, the response is filled in with the refusal.
  bool admit(const httplib::Request& request, httplib::Response& response) const {
    if (request.get_header_value_count("Host") != 1 ||
        !access_.knows_host(request.get_header_value("Host"))) {
      refuse(response, 403, "The server does not go by this name. See --allow-host.");
      return false;
    }
    const bool steers = site_.allows_control() && request.path == kSteeringPath;
    if (steers ? request.method != "POST" : request.method != "GET" && request.method != "HEAD") {
      response.set_header("Allow", steers ? "POST" : "GET, HEAD");
      refuse(response, 405,
             site_.allows_control() ? "This address does not take that method."
                                    : "The server is read-only.");
      return false;
    }
    if (steers && !is_from_own_page(request)) {
      refuse(response, 403, "Only the server's own page may steer a run.");
      return false;
    }
    return access_.token.empty() || check_token(request, response);
  }

  bool check_token(const httplib::Request& request, httplib::Response& response) const {
    // Cookies are shared by all the ports of a host.
    const std::string cookie = fmt::format("tunewright_{}", port_);
    if (request.path == "/" && access_.is_token(request.get_param_value("token"))) {
      // The token moves from the address into a cookie, so that copying a link does not leak it.
      response.set_header("Set-Cookie",
                          fmt::format("{}={}; HttpOnly; SameSite=Lax", cookie, access_.token));
      response.set_redirect("./", 303);
      return false;
    }
    const std::string bearer = request.get_header_value("Authorization");
    if (access_.is_token(cookie_value(request.get_header_value("Cookie"), cookie)) ||
        (bearer.starts_with(kBearer) && access_.is_token(bearer.substr(kBearer.size())))) {
      return true;
    }
    response.set_header("WWW-Authenticate", "Bearer");
    refuse(response, 401, "A token is needed: open the address that 'tunewright ui' printed.");
    return false;
  }

  void route(const httplib::Request& request, httplib::Response& response) {
    const std::string_view path = request.path;
    if (path.starts_with(kApiPrefix)) {
      answer(path.substr(kApiPrefix.size()), {request.params.begin(), request.params.end()},
             response);
    } else if (const Asset* asset = path.starts_with('/')
                                        ? find_asset(path == "/" ? "index.html" : path.substr(1))
                                        : nullptr) {
      if (asset->name == kPlotlyAsset) {
        // A browser caches a script's compiled form only if it may cache the script.
        response.headers.find("Cache-Control")->second = "private, max-age=86400";
      }
      send(response, 200, media_type(asset->name), std::string(asset->bytes));
    } else {
      refuse(response, 404, "There is no such page.");
    }
  }

  void answer(std::string_view endpoint, const Query& query, httplib::Response& response) {
    try {
      const std::lock_guard hold(mutex_);
      send(response, 200, "application/json",
           to_json(site_.answer(endpoint, query), {.strict = true}));
    } catch (const InvalidArgument& error) {
      refuse(response, 400, error.what());
    } catch (const std::exception& error) {
      refuse(response, 500, error.what());
    }
  }

  std::mutex mutex_;  // over site_
  Site site_;
  std::string host_;
  int port_ = -1;
  Access access_;
  HttpHandler http_;
};

Server::Server(const std::filesystem::path& root, const Options& options) {
  require_plotly();
  impl_ = std::make_unique<Impl>(root, options);
}

Server::~Server() = default;

std::string Server::url() const { return impl_->url(); }

bool Server::has_experiments() const { return impl_->has_experiments(); }

void Server::run() { impl_->run(); }

}  // namespace tunewright::ui
