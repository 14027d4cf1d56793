// Sleeps under stacks of every shape. The tests find lines by the comments that end them.

#include <alloca.h>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <mutex>
#include <unistd.h>

#define PAUSE_US 30000
#define NOT_INLINED __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))
#define NO_TAIL_CALL asm volatile("" ::: "memory")

namespace shop
{

std::mutex cart_lock;
useconds_t pause_us = PAUSE_US;

NOT_INLINED void call_bank()
{
	usleep(pause_us); // call_bank
	NO_TAIL_CALL;
}

INLINED void charge()
{
	call_bank(); // charge
	NO_TAIL_CALL;
}

template <typename Item> struct Cart {
	NOT_INLINED void check_out()
	{
		std::lock_guard<std::mutex> guard(cart_lock);

		charge(); // check_out
	}
};

NOT_INLINED void recurse(int depth)
{
	depth ? recurse(depth - 1) : call_bank();
	NO_TAIL_CALL;
}

NOT_INLINED void on_signal(int)
{
	call_bank();
	NO_TAIL_CALL;
}

NOT_INLINED void interrupted()
{
	std::signal(SIGUSR1, on_signal);
	std::raise(SIGUSR1);
	NO_TAIL_CALL;
}

NOT_INLINED void realigned(size_t size)
{
	alignas(64) char fixed[64];

	asm volatile("" ::"r"(fixed), "r"(alloca(size)) : "memory");
	call_bank();
	NO_TAIL_CALL;
}

} // namespace shop

int main(int argc, char **argv)
{
	std::puts("ready");
	std::fflush(stdout);
	std::getchar();
	if (const char *pause = std::getenv("FIRST_PAUSE_MS"))
		shop::pause_us = std::atoi(pause) * 1000;
	shop::Cart<int>().check_out(); // main
	shop::pause_us = PAUSE_US;
	shop::interrupted();
	shop::realigned(argc * 100);
	shop::recurse(argc > 2 ? 2000 : 600);
#ifndef STATIC
	if (void *plugin = argc > 1 ? dlopen(argv[1], RTLD_NOW) : nullptr)
		reinterpret_cast<void (*)()>(dlsym(plugin, "plugin_run"))();
#else
	(void)argv;
#endif
	return 0;
}
