/* A library for frames.cpp to load while it is traced. */
#include <unistd.h>

void plugin_run(void)
{
	usleep(60000); // plugin_run
	__asm__ volatile("");
}
