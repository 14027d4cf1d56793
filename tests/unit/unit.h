/* cmocka, with the headers that it needs before it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

/* cmocka has a fail() too. Include this file first, and the tracer keeps the name. */
#include <cmocka.h>
#undef fail

#define TEST(name) static void name(void **state __attribute__((unused)))
