#include "native/origin.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <gnu/lib-names.h>
#include <string.h>

static const char *const runtime_modules[] = {
	"libc.so*",    "libc-[0-9]*", "ld-*",	      "libpthread[.-]*", "libdl[.-]*",
	"librt[.-]*",  "libm[.-]*",   "libgcc_s.*",   "libstdc++.*",	 "libc++*",
	"libstd-*.so", "lib?san.so*", "libpinsnoop*", "\\[vdso]",	 NULL,
};

static const char *const library_modules[] = {
	"/lib/*",	"/lib64/*",	     "/usr/lib/*",	 "/usr/lib64/*", "/usr/local/lib/*",
	"/nix/store/*", "*/site-packages/*", "*/node_modules/*", NULL,
};

static const char *const runtime_sources[] = {
	"*/include/c++/*",	"*/lib/gcc/*",
	"/usr/include/*bits/*", "/rustc/*",
	"/rust/deps/*",		"*/rustc-*/library/*",
	"*/rustlib/src/*",	"*/pinsnoop_*.h",
	"*/include/pinsnoop/*", NULL,
};

/* The tag and fiber libraries, which a program can link statically. */
static const char *const own_files[] = { "user/tag/*", "user/fiber/*", NULL };

static const char *const library_sources[] = {
	"/usr/include/*", "/usr/local/include/*", "*cargo/registry/*", "*cargo/git/*",
	"*/vendor/*",	  "*/third_party/*",	  "*/_deps/*",	       NULL,
};

static const char *const runtime_functions[] = {
	"std::*",   "__gnu_cxx::*",    "__cxa_*",	   "__gthread_*", "core::*", "alloc::*",
	"__rust_*", "pthread_mutex_*", "pthread_rwlock_*", "pinsnoop_*",  "_start",  NULL,
};

/* What libc has on a stack besides the functions that it exports. */
static const char *const libc_internals[] = {
	"_[_a-zA-Y]*",	 "start_thread",	   "clone3", "new_do_write",
	"do_futex_wait", "libc_start_main_stage2", NULL,
};

static bool matches(const char *text, const char *const *patterns)
{
	for (; text && *patterns; patterns++) {
		if (fnmatch(*patterns, text, 0) == 0)
			return true;
	}
	return false;
}

enum origin origin_of_module(const char *path, bool executable)
{
	if (executable)
		return ORIGIN_APP;
	if (matches(basename(path), runtime_modules))
		return ORIGIN_RUNTIME;
	return matches(path, library_modules) ? ORIGIN_LIBRARY : ORIGIN_APP;
}

/* Our own libc knows the names in the one that a static program carries. */
static bool is_libc_function(const char *name)
{
	void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
	bool exported = libc && dlsym(libc, name);

	if (libc)
		dlclose(libc);
	return exported || matches(name, libc_internals);
}

/* "<shop::Cart as core::ops::Drop>::drop" is shop's; "<&F as core::ops::Fn>::call" is core's. */
static const char *owning_path(const char *function)
{
	const char *trait = strstr(function, " as ");

	if (function[0] != '<')
		return function;
	if (trait && !g_strstr_len(function, trait - function, "::"))
		return trait + strlen(" as ");
	return function + strspn(function, "<&");
}

/* A path says more than a name: an application can have a pthread_worker() or a core::run(). */
enum origin origin_of_function(const struct origin_clues *clues)
{
	const char *function = clues->function ? owning_path(clues->function) : NULL;

	if (matches(clues->source_path, runtime_sources) || matches(clues->source_file, own_files))
		return ORIGIN_RUNTIME;
	if (clues->source_path)
		return matches(clues->source_path, library_sources) ? ORIGIN_LIBRARY
								    : clues->module;
	if (matches(function, runtime_functions) ||
	    (function && clues->among_own_functions && g_str_has_prefix(function, "fiber_")) ||
	    (function && clues->module_has_libc && is_libc_function(function)))
		return ORIGIN_RUNTIME;
	/* Code without lines, in a program that has them, was linked in from an archive. */
	return clues->main_has_lines ? ORIGIN_LIBRARY : clues->module;
}
