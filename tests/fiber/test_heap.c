#include "../unit/unit.h"

#include <stdlib.h>

#include "heap.h"

#define NODES 200

TEST(the_earliest_is_that_of_a_linear_search)
{
	static struct heap_node nodes[NODES];
	bool inside[NODES] = { false };
	struct heap heap = { 0 };
	unsigned int seed = 1;

	for (int step = 0; step < 20000; step++) {
		int chosen =
			step % 5 || !heap.earliest ? rand_r(&seed) % NODES : heap.earliest - nodes;
		uint64_t earliest = UINT64_MAX;

		if (inside[chosen]) {
			fiber_heap_remove(&heap, &nodes[chosen]);
		} else {
			nodes[chosen].time = rand_r(&seed) % 500;
			fiber_heap_insert(&heap, &nodes[chosen]);
		}
		inside[chosen] = !inside[chosen];
		for (int i = 0; i < NODES; i++) {
			assert_int_equal(heap_contains(&heap, &nodes[i]), inside[i]);
			if (inside[i] && nodes[i].time < earliest)
				earliest = nodes[i].time;
		}
		assert_int_equal(heap.earliest ? heap.earliest->time : UINT64_MAX, earliest);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_earliest_is_that_of_a_linear_search),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
