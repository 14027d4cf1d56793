/* fiber [CARRIERS]: the cost of a yield, and of a spawn and join. One carrier, like Boost's. */
#include "../../samples/sample.h"
#include "switches.h"

static int yield_often(void *unused __attribute__((unused)))
{
	for (int i = 0; i < YIELDS / 2; i++)
		pinsnoop_fiber_yield();
	return 0;
}

static void yields(void)
{
	struct pinsnoop_fiber *other = start_fiber(NULL, NULL, yield_often, NULL);

	yield_often(NULL);
	await(other);
}

static int do_nothing(void *unused __attribute__((unused)))
{
	return 0;
}

static void spawns(void)
{
	for (int i = 0; i < SPAWNS; i++)
		await(start_fiber(NULL, NULL, do_nothing, NULL));
}

static int measure(void *unused __attribute__((unused)))
{
	print_switch_costs(yields, spawns);
	return 0;
}

int main(int argc, char **argv)
{
	struct pinsnoop_runtime *runtime = start_runtime(argc > 1 ? atoi(argv[1]) : 1);

	await(start_fiber(runtime, "bench", measure, NULL));
	pinsnoop_runtime_destroy(runtime);
	return 0;
}
