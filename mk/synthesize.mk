# The generator of synthetic traces, for tests and benchmarks.

TEST_PROGRAMS += $(BUILD)/bench/synthesize

$(BUILD)/bench/synthesize: $(patsubst %.c,$(BUILD)/obj/%.o,tools/bench/synthesize.c \
		$(wildcard user/base/*.c user/trace/*.c))
	@mkdir -p $(@D)
	$(call quiet,LINK)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TRACER_LIBS)
