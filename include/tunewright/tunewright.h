#pragma once

#include "tunewright/control.h"
#include "tunewright/policies.h"
#include "tunewright/study.h"
#include "tunewright/tune.h"
