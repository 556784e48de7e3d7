#include "areas.h"
#include "base/json.h"
#include "store/csv.h"
#include "store/tensorboard.h"
#include "values.h"

namespace tunewright::bindings {
namespace {

using namespace nb::literals;

template <typename Append>
nb::bytes written(const Append& append) {
  std::string text;
  append(text);
  return nb::bytes(text.data(), text.size());
}

void bind_csv(nb::module_& module) {
  nb::class_<CsvColumns>(module, "CsvColumns")
      .def(nb::init<>())
      .def("__len__", &CsvColumns::size)
      .def(
          "row",
          [](CsvColumns& self, nb::handle row) {
            return written([&](std::string& out) { self.append_row(out, to_result(row)); });
          },
          "row"_a)
      .def(
          "widened",
          [](const CsvColumns& self, const nb::bytes& file) {
            const std::string_view rows = CsvColumns::without_header({file.c_str(), file.size()});
            return written([&](std::string& out) { out = self.header() + self.widen(rows); });
          },
          "file"_a, "The file under the present header.");
}

void bind_events(nb::module_& module) {
  module.def(
      "events_header",
      [](double time) {
        return written([&](std::string& out) { tensorboard::append_header(out, time); });
      },
      "time"_a);
  module.def(
      "result_events",
      [](nb::handle result, double time) {
        Map values = to_result(result);
        values.erase("config");
        return written([&](std::string& out) { tensorboard::append_result(out, values, time); });
      },
      "result"_a, "time"_a);
  module.def(
      "hparams_events",
      [](nb::handle parameters, bool succeeded, double time) {
        return written([&](std::string& out) {
          tensorboard::append_hparams(out, to_result(parameters), succeeded, time);
        });
      },
      "parameters"_a, "succeeded"_a, "time"_a);
}

}  // namespace

// The formats of a trial's log files, for the loggers that users subclass or drive by hand.
void bind_log_formats(nb::module_& module) {
  module.def(
      "json_line",
      [](nb::handle result) {
        return written([&](std::string& out) {
          append_json(out, to_result(result));
          out += '\n';
        });
      },
      "result"_a);
  module.def(
      "params_json",
      [](nb::handle config) {
        return written([&](std::string& out) {
          append_json(out, to_result(config), {.indent = 2, .sort_keys = true});
        });
      },
      "config"_a);
  bind_csv(module);
  bind_events(module);
}

}  // namespace tunewright::bindings
