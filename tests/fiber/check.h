/* For the test programs that do without cmocka. */
#pragma once

#include <errno.h>

#include "../../samples/sample.h"

#define CHECK(condition) must((condition) ? 0 : EINVAL, #condition)
