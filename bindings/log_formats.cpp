#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "areas.h"
#include "base/json.h"
#include "store/csv_log.h"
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
  nb::class_<CsvLog>(module, "CsvLog")
      .def(nb::init<const std::vector<std::string>&, std::size_t>(), "header"_a, "file_size"_a)
      .def(
          "add", [](CsvLog& self, nb::handle row) { self.add(to_result(row)); }, "row"_a)
      .def(
          "take_change",
          [](CsvLog& self, bool widen_now, const std::function<nb::bytes()>& read) {
            const std::optional<CsvLog::Change> change = self.take_change(
                widen_now ? CsvLog::Widening::kNow : CsvLog::Widening::kIfCheap, [&] {
                  const nb::bytes file = read();
                  return std::string(file.c_str(), file.size());
                });
            return change ? std::optional(
                                std::pair(nb::bytes(change->bytes.data(), change->bytes.size()),
                                          change->kind == CsvLog::Change::Kind::kAppend))
                          : std::nullopt;
          },
          "widen_now"_a, "read"_a,
          "The bytes to write, if any, and whether they are appended rather than the whole file.");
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
