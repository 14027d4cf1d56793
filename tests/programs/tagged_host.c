/* Loads the shared library that it is given, long after it started, and runs its main(). */
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int (*run)(void) = NULL;
	void *library;

	usleep(50000);
	library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
	if (library)
		run = dlsym(library, "main");
	if (!run) {
		fprintf(stderr, "usage: tagged_host LIBRARY (%s)\n", dlerror());
		return 2;
	}
	return run();
}
