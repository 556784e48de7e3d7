#include "areas.h"

NB_MODULE(_engine, module) {
  module.doc() = "Tunewright's C++ engine. Private: use tunewright.tune.";
  // Libraries such as Ray keep a script's variables alive past exit, which is no leak of ours.
  nanobind::set_leak_warnings(false);
  using namespace tunewright::bindings;
  bind_errors(module);
  bind_worker(module);
  bind_preloading(module);
  bind_log_formats(module);
  bind_records(module);
  bind_analysis(module);
  bind_views(module);
  bind_reporter(module);
  bind_spaces(module);
  bind_sources(module);
  bind_storage(module);
  bind_schedulers(module);
  bind_hosted_schedulers(module);
  bind_observers(module);
  bind_runs(module);
  bind_spec(module);
  bind_driver(module);
  bind_control(module);
  bind_define_by_run(module);
  bind_import(module);
  bind_study(module);
}
