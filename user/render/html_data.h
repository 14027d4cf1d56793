/* The data that the HTML page draws. It is private to the page, and no interface. */
#pragma once

#include "render/profile.h"
#include "render/timeline.h"

/*
 * JSON that is safe inside a script element. @timeline has a lane for each carrier (its pins), each
 * process (the stretches with every carrier held) and each site (its pins). The caller frees it.
 */
char *html_data(const struct report *report, struct profile *profile, struct timeline *timeline);
