#pragma once

#include "tunewright/policies.h"
