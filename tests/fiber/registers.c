/* What the CPU-specific code promises. It needs only libc, so that it can be cross-built. */
#include <execinfo.h>
#include <fenv.h>

#include "check.h"

struct sums {
	int rounding, seed;
	double real;
	uint64_t whole;
};

static void stay(void)
{
}

/* Keeps more values alive across the call than there are callee-saved registers. */
static __attribute__((noinline)) void add_up(struct sums *sums, void (*volatile pause)(void))
{
	uint64_t a = sums->seed, b = 2, c = 3, d = 5, e = 7, f = 11, g = 13, h = 17, i = 19, j = 23;
	double p = sums->seed, q = 2, r = 3, s = 5, t = 7, u = 11, v = 13, w = 17;

	fesetround(sums->rounding);
	for (int turn = 0; turn < 100; turn++) {
		pause();
		a += j, b += a, c += b, d += c, e += d, f += e, g += f, h += g, i += h, j += i;
		p += w / 3, q += p / 3, r += q / 3, s += r / 3;
		t += s / 3, u += t / 3, v += u / 3, w += v / 3;
	}
	sums->whole = j;
	sums->real = w;
}

static int add_up_in_turns(void *sums)
{
	add_up(sums, pinsnoop_fiber_yield);
	CHECK(fegetround() == ((struct sums *)sums)->rounding);
	return 0;
}

static int compare(void *unused __attribute__((unused)))
{
	struct sums sums[] = { { FE_UPWARD, .seed = 1 }, { FE_DOWNWARD, .seed = 2 } };
	struct pinsnoop_fiber *other = start_fiber(NULL, NULL, add_up_in_turns, &sums[0]);
	void *frames[64];

	add_up_in_turns(&sums[1]);
	await(other);
	for (int i = 0; i < 2; i++) {
		struct sums alone = sums[i];

		add_up(&alone, stay);
		CHECK(alone.whole == sums[i].whole && alone.real == sums[i].real);
	}

	int depth = backtrace(frames, 64);

	CHECK(depth == 3); /* this, fiber_main and fiber_context_start */
	printf("frames=%d\n", depth);
	return 0;
}

int main(void)
{
	struct pinsnoop_runtime *runtime = start_runtime(1);

	await(start_fiber(runtime, NULL, compare, NULL));
	pinsnoop_runtime_destroy(runtime);
	return 0;
}
