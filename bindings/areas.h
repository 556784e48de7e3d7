#pragma once

#include <nanobind/nanobind.h>

#include "string_caster.h"

namespace tunewright::bindings {

void bind_errors(nanobind::module_& module);
void bind_worker(nanobind::module_& module);
void bind_preloading(nanobind::module_& module);
void bind_log_formats(nanobind::module_& module);
void bind_records(nanobind::module_& module);
void bind_analysis(nanobind::module_& module);
void bind_views(nanobind::module_& module);
void bind_reporter(nanobind::module_& module);
void bind_sources(nanobind::module_& module);
void bind_spaces(nanobind::module_& module);
void bind_storage(nanobind::module_& module);
void bind_observers(nanobind::module_& module);
void bind_runs(nanobind::module_& module);
void bind_spec(nanobind::module_& module);
void bind_driver(nanobind::module_& module);
void bind_schedulers(nanobind::module_& module);
void bind_hosted_schedulers(nanobind::module_& module);
void bind_control(nanobind::module_& module);
void bind_define_by_run(nanobind::module_& module);
void bind_import(nanobind::module_& module);
void bind_study(nanobind::module_& module);

}  // namespace tunewright::bindings
