#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>

#include "areas.h"
#include "driver/request_sender.h"
#include "os_string.h"
#include "values.h"

namespace tunewright::bindings {
namespace {

using namespace nb::literals;

std::tuple<bool, std::string, std::optional<TrialId>> send_request(
    RequestSender& sender, Request::Action action, const std::optional<std::string>& trial,
    nb::handle arguments) {
  Request request{.action = action, .arguments = to_map(arguments)};
  const nb::gil_scoped_release unlocked;
  if (trial) {
    request.trial = find_trial(sender.experiment(), *trial);
  }
  const Reply reply = sender.send(std::move(request), [] {
    if (const nb::gil_scoped_acquire gil; PyErr_CheckSignals() != 0) {
      throw nb::python_error();
    }
  });
  return {reply.is_applied, reply.text, reply.trial};
}

}  // namespace

void bind_control(nb::module_& module) {
  using enum Request::Action;
  nb::enum_<Request::Action>(module, "Action")
      .value("STOP_RUN", kStopRun)
      .value("STOP_TRIAL", kStopTrial)
      .value("PAUSE", kPause)
      .value("UNPAUSE", kUnpause)
      .value("ADD", kAdd)
      .value("SET", kSet);
  nb::class_<RequestSender>(module, "RequestSender")
      .def(
          "__init__",
          [](RequestSender* self, const OsString& place, std::optional<std::int64_t> run,
             double wait_s, const OsString& python) {
            const nb::gil_scoped_release unlocked;
            new (self) RequestSender(open_place(place, run, python), wait_s);
          },
          "place"_a, "run"_a.none(), "wait_s"_a, "python"_a)
      .def("send", &send_request, "action"_a, "trial"_a.none(), "arguments"_a);
}

}  // namespace tunewright::bindings
