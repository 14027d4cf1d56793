/*
 * bin/pinsnoop in the archive: starts libexec/pinsnoop with the loader and libraries in bundled/.
 * The kernel finds a loader only by an absolute path, and the archive can be unpacked anywhere.
 *
 * To link it with another C library: cc -D_GNU_SOURCE -static -o bin/pinsnoop launcher.c
 */
#include <errno.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#define STATUS_FAILED 3

static _Noreturn void fail(const char *step, const char *subject)
{
	fprintf(stderr,
		"pinsnoop: cannot %s %s: %s; keep the unpacked folder whole, and link to "
		"bin/pinsnoop rather than copy it\n",
		step, subject, strerror(errno));
	exit(STATUS_FAILED);
}

__attribute__((format(printf, 1, 2))) static char *format(const char *pattern, ...)
{
	va_list args;
	char *text;

	va_start(args, pattern);
	if (vasprintf(&text, pattern, args) < 0)
		fail("allocate", "memory");
	va_end(args);
	return text;
}

/* Not from /proc/self/exe, as reading a trace needs no /proc. */
static char *find_top_folder(void)
{
	const char *invoked = (const char *)getauxval(AT_EXECFN);
	char *self = realpath(invoked, NULL);

	if (!self)
		fail("find", invoked);
	return dirname(dirname(self));
}

/* `run' gives its command the user's own value back. An empty record says that there was none. */
static void override(const char *name, const char *value)
{
	const char *own = getenv(name);

	if (setenv(format("PINSNOOP_USER_%s", name), own ? format("=%s", own) : "", 1) != 0 ||
	    (value ? setenv(name, value, 1) : unsetenv(name)) != 0)
		fail("set", name);
}

int main(int argc, char **argv)
{
	const char *top = find_top_folder();
	const char *own_terminals = getenv("TERMINFO_DIRS");

	/* What these name was built for the host's C library. */
	override("LD_PRELOAD", NULL);
	override("LD_AUDIT", NULL);
	/* So were the host's locales, and the converters that they load. */
	override("LC_ALL", "C.UTF-8");
	override("LOCPATH", format("%s/bundled/locale", top));
	override("TERMINFO_DIRS", format("%s:%s/bundled/terminfo", own_terminals ?: "", top));

	/* The first is a link to the loader, and gives the process its name. */
	char *start[] = {
		format("%s/bundled/pinsnoop", top),
		"--library-path",
		"$ORIGIN/../bundled",
		format("%s/libexec/pinsnoop", top),
	};
	size_t count = sizeof(start) / sizeof(*start);
	char **command = calloc(count + argc + 1, sizeof(*command));

	if (!command)
		fail("allocate", "memory");
	memcpy(command, start, sizeof(start));
	memcpy(command + count, argv + 1, argc * sizeof(*argv));
	execv(command[0], command);
	fail("start", command[0]);
}
