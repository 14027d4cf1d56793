/* Serves the Prometheus metrics of a stream of events at /metrics, from a thread of its own. */
#pragma once

#include "trace/event.h"

struct metrics_server;

/*
 * @address is "HOST:PORT", "[IPv6]:PORT", or a port alone, which means 127.0.0.1. With port 0 the
 * kernel picks a free one. The stacks of the events must outlive the server.
 */
struct metrics_server *metrics_server_create(const char *address, GError **error);
void metrics_server_destroy(struct metrics_server *server);
DEFINE_AUTO(metrics_server)

struct sink *metrics_server_sink(struct metrics_server *server);

/* "http://127.0.0.1:9464/metrics", with the port that was really bound. */
const char *metrics_server_url(const struct metrics_server *server);
