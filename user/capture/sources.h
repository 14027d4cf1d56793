/* The two sources that capture_create() chooses from. */
#pragma once

#include "capture/capture.h"

struct capture *probes_create(const struct capture_options *options,
			      struct capture_listener *listener, GError **error);
struct capture *sampler_create(const struct capture_options *options,
			       struct capture_listener *listener);
