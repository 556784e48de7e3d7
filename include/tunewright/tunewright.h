#pragma once

#include "tunewright/policies.h"
#include "tunewright/study.h"
#include "tunewright/tune.h"
