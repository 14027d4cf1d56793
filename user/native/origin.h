/* Whose code a frame is: the application's, a library's or the runtime's. `--app` overrides it. */
#pragma once

#include "trace/catalog.h"

enum origin origin_of_module(const char *path, bool executable);

/* What is known of a function in a module that is not all the runtime's. */
struct origin_clues {
	enum origin module;
	const char *function, *source_path, *source_file; /* NULL when unknown */
	bool module_has_libc;
	bool main_has_lines;
	bool among_own_functions; /* those of our libraries lie on either side of it */
};

enum origin origin_of_function(const struct origin_clues *clues);
