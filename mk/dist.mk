TEST_PROGRAMS += $(BUILD)/tests/other_kernel.so

$(BUILD)/tests/other_kernel.so: tests/programs/other_kernel.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) $(COMMON_CFLAGS) -shared -fPIC -o $@ $<
