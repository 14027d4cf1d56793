# The benchmarks of the fiber runtime, and the hand-off that measures the probes.

BENCH_PROGRAMS += $(addprefix $(BUILD)/bench/,fiber fiber-no-tags fiber-boost fiber-http handoff)

$(BUILD)/bench/fiber $(BUILD)/bench/handoff: $(BUILD)/bench/%: \
		$(BUILD)/fiber/program/tools/bench/%.o $$(FIBER_ARCHIVES)
	$(call fiber_link)

$(BUILD)/bench/fiber-http: $(BUILD)/fiber/program/tools/bench/fiber_http.o $$(FIBER_ARCHIVES)
	$(call fiber_link)

$(BUILD)/bench/fiber-no-tags: $(BUILD)/fiber/program/tools/bench/fiber.o \
		$$(addprefix $(BUILD)/fiber/no-tags/,$$(FIBER_OBJECTS)) $(BUILD)/lib/libpinsnoop-tag.a
	$(call fiber_link)

$(BUILD)/bench/fiber-boost: tools/bench/boost_fiber.cpp tools/bench/switches.h
	@mkdir -p $(@D)
	$(call quiet,CXX)$(CXX) $(WARNINGS) $(CFLAGS) -DNDEBUG -pthread -o $@ $< \
		-lboost_fiber -lboost_context
