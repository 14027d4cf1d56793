# libpinsnoop-tag, and the programs that test it.

TAG_SOURCES := $(wildcard user/tag/*.c)
TAG_CFLAGS = $(COMMON_CFLAGS) $(CPPFLAGS) -fPIC -fno-plt -fno-lto
TAG_STATIC := $(BUILD)/lib/libpinsnoop-tag.a
TAG_SHARED := $(BUILD)/lib/libpinsnoop-tag.so

PRODUCTS += $(TAG_STATIC) $(TAG_SHARED)
TIDY_INCLUDES += -Iuser/tag

$(BUILD)/tag/%.o: user/tag/%.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) $(TAG_CFLAGS) -c -o $@ $<

$(BUILD)/tag/shared/%.o: user/tag/%.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) $(TAG_CFLAGS) -DPINSNOOP_SHARED -c -o $@ $<

$(TAG_STATIC): $(TAG_SOURCES:user/tag/%.c=$(BUILD)/tag/%.o)
	@mkdir -p $(@D)
	$(call quiet,AR)rm -f $@ && $(AR) qcs $@ $^

# -Bsymbolic keeps a preloaded copy apart from one in the program. Threads run its code as they
# exit, so it is never unloaded.
$(TAG_SHARED).1: $(TAG_SOURCES:user/tag/%.c=$(BUILD)/tag/shared/%.o) user/tag/libpinsnoop-tag.map
	@mkdir -p $(@D)
	$(call quiet,LINK)$(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ $(filter %.o,$^) \
		-Wl,-soname,$(@F),--version-script,$(filter %.map,$^),-Bsymbolic,-z,nodelete

$(TAG_SHARED): $(TAG_SHARED).1
	$(call quiet,LN)ln -sf $(<F) $@
