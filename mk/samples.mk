# The C samples.

C_SAMPLES := $(BUILD)/samples/lab $(BUILD)/samples/service
PRODUCTS += $(C_SAMPLES)

$(BUILD)/samples/lab: $(patsubst %.c,$(BUILD)/fiber/program/%.o,$(wildcard samples/lab/*.c))
$(BUILD)/samples/service: $(BUILD)/fiber/program/samples/service.o

$(C_SAMPLES): $(FIBER_ARCHIVES)
	@mkdir -p $(@D)
	$(call quiet,LINK)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $(filter %.o,$^) $(FIBER_ARCHIVES)
