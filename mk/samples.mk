# The C samples.

C_SAMPLES := $(BUILD)/samples/lab $(BUILD)/samples/service
PRODUCTS += $(C_SAMPLES)

$(BUILD)/samples/lab: $(patsubst %.c,$(BUILD)/fiber/program/%.o,$(wildcard samples/lab/*.c))
$(BUILD)/samples/service: $(BUILD)/fiber/program/samples/service.o

$(C_SAMPLES): $(FIBER_ARCHIVES)
	$(call fiber_link)
