#include "capture/capture.h"

struct capture *capture_create(const struct capture_options *options,
			       struct capture_listener *listener, GError **error)
{
	g_autoptr(GError) no_probes = NULL;

	if (options->source == SOURCE_PROBES)
		return probes_create(options, listener, error);
	if (options->source == SOURCE_SAMPLER)
		return sampler_create(options, listener);

	struct capture *capture = probes_create(options, listener, &no_probes);

	if (capture)
		return capture;
	capture = sampler_create(options, listener);
	capture->limitation = g_strdup_printf(
		"Sampling through /proc instead of using the probes: %s.", no_probes->message);
	return capture;
}

void capture_destroy(struct capture *capture)
{
	if (!capture)
		return;
	g_free(capture->limitation);
	g_clear_error(&capture->loss_cause);
	capture->ops->destroy(capture);
}
