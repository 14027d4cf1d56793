// All that Boost.Fiber needs for pinsnoop: a scheduling algorithm that tags what it schedules.
#pragma once

#include <boost/fiber/all.hpp>
#include <pinsnoop_tag.h>

struct tagged_scheduler : boost::fibers::algo::shared_work {
	using context = boost::fibers::context;
	struct tag : boost::fibers::fiber_properties, pinsnoop_task {
		using fiber_properties::fiber_properties;
	};

	tagged_scheduler()
	{
		pinsnoop_name_runtime("Boost.Fiber");
		pinsnoop_carrier_begin();
	}

	void awakened(context *fiber) noexcept override
	{
		if (auto task = static_cast<tag *>(fiber->get_properties())) {
			pinsnoop_wake(task);
		} else if (fiber->is_context(boost::fibers::type::worker_context)) {
			size_t size = boost::context::stack_traits::default_size();

			fiber->set_properties(task = new tag(fiber));
			pinsnoop_spawn(task, 0, nullptr, nullptr);
			// Boost keeps a fiber's context at the top of its stack.
			pinsnoop_set_stack(task, reinterpret_cast<char *>(fiber) - size, size);
		}
		shared_work::awakened(fiber);
	}

	// Boost switches to whatever this returns. Its own main and dispatcher fibers have no tag.
	context *pick_next() noexcept override
	{
		if (pinsnoop_current() && !context::active()->worker_is_linked())
			pinsnoop_end(pinsnoop_current());
		else if (pinsnoop_current())
			pinsnoop_park(pinsnoop_current(), nullptr, nullptr);
		pinsnoop_unmount();

		context *next = shared_work::pick_next();

		if (next && next->get_properties())
			pinsnoop_mount(static_cast<tag *>(next->get_properties()));
		return next;
	}
};
