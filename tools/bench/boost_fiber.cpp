// The same as fiber.c on Boost.Fiber, with its default scheduler and stack allocator.
#include <boost/fiber/all.hpp>

#include "switches.h"

static void yield_often()
{
	for (int i = 0; i < YIELDS / 2; i++)
		boost::this_fiber::yield();
}

static void yields()
{
	boost::fibers::fiber other(yield_often);

	yield_often();
	other.join();
}

static void spawns()
{
	for (int i = 0; i < SPAWNS; i++)
		boost::fibers::fiber([] {}).join();
}

int main()
{
	// In a worker fiber, as there: Boost treats a thread's main fiber specially.
	boost::fibers::fiber(print_switch_costs, yields, spawns).join();
}
