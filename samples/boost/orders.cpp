// Eight Boost fibers move between two threads. One blocks its thread under a std::mutex, which is
// a pin; the others wait in ways that free it. Try: pinsnoop run -- build/samples/boost-orders
#include <cstdio>
#include <string>
#include <thread>
#include <unistd.h>

#include "tagged_scheduler.hpp"

using namespace std::chrono_literals;

static std::mutex ledger_lock;
static boost::fibers::mutex stock_lock;

[[gnu::noinline]] static void write_ledger()
{
	std::lock_guard<std::mutex> guard(ledger_lock);

	std::this_thread::sleep_for(60ms);
}

[[gnu::noinline]] static void reserve_stock()
{
	std::lock_guard<boost::fibers::mutex> guard(stock_lock);

	boost::this_fiber::sleep_for(10ms);
}

static void handle_order(int number)
{
	pid_t first_thread = gettid();

	pinsnoop_set_name(pinsnoop_current(), ("order-" + std::to_string(number)).c_str());
	while (gettid() == first_thread)
		boost::this_fiber::sleep_for(1ms);
	if (number == 1) {
		std::printf("order-1 is task %llu, and moved from thread %d to thread %d\n",
			    pinsnoop_current()->id, first_thread, gettid());
		write_ledger();
	}
	reserve_stock();
}

int main()
{
	boost::fibers::promise<void> done;
	std::vector<boost::fibers::fiber> orders;
	std::thread second([finished = done.get_future()] {
		boost::fibers::use_scheduling_algorithm<tagged_scheduler>();
		finished.wait();
	});

	boost::fibers::use_scheduling_algorithm<tagged_scheduler>();
	for (int number = 1; number <= 8; number++)
		orders.emplace_back(handle_order, number);
	for (auto &order : orders)
		order.join();
	done.set_value();
	second.join();
}
