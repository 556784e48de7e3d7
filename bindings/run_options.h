#pragma once

#include "engine/run.h"
#include "values.h"

// Turns what tunewright._driver hands over into the engine's options. All need the GIL.
namespace tunewright::bindings {

// Takes a _driver.settings.EngineSettings.
Settings to_settings(nb::handle settings);
// Takes a tune.ResumeConfig.
Resumption to_resumption(nb::handle config);
// Takes a _driver.console.Display.
std::shared_ptr<Observer> to_progress(nb::handle display, const Settings& settings,
                                      const std::string& directory);
// Takes a _driver.listener.Listener.
std::shared_ptr<Observer> to_observer(nb::handle listener);
// Each takes a callable or None.
Hooks to_hooks(nb::handle plan, nb::handle amend);

}  // namespace tunewright::bindings
