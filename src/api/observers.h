#pragma once

#include <memory>

#include "driver/spec.h"
#include "tunewright/trial_observer.h"

namespace tunewright {

// Passes the engine's events on to a user's observer.
std::shared_ptr<Observer> adapt_observer(std::shared_ptr<TrialObserver> observer);

}  // namespace tunewright
