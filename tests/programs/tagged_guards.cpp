// Sleeps under each of the standard lock guards, as a task named after it.
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "pinsnoop_tag.h"

namespace shop
{
std::mutex cart_lock;
std::shared_mutex price_lock;

[[gnu::noinline]] void nap()
{
	std::this_thread::sleep_for(std::chrono::milliseconds(25));
}

template <typename Guard, auto &lock> [[gnu::noinline]] void guarded()
{
	Guard guard(lock);

	nap();
}
} // namespace shop

static void run_task(const char *name, void (*body)())
{
	pinsnoop_task task;

	pinsnoop_spawn(&task, 0, name, nullptr);
	pinsnoop_mount(&task);
	body();
	pinsnoop_end(&task);
	pinsnoop_unmount();
}

int main()
{
	using namespace shop;

	pinsnoop_carrier_begin();
	run_task("lock_guard", guarded<std::lock_guard<std::mutex>, cart_lock>);
	run_task("unique_lock", guarded<std::unique_lock<std::mutex>, cart_lock>);
	run_task("scoped_lock", guarded<std::scoped_lock<std::mutex>, cart_lock>);
	run_task("shared_lock", guarded<std::shared_lock<std::shared_mutex>, price_lock>);
}
