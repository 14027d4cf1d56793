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

# It is also preloaded into musl's programs, which lack what hardening and GCC's atomics call.
TAG_SHARED_CFLAGS = $(TAG_CFLAGS) -DPINSNOOP_SHARED -Wp,-U_FORTIFY_SOURCE -fno-stack-protector \
	$(if $(filter aarch64,$(ARCH)),-mno-outline-atomics)

$(BUILD)/tag/shared/%.o: user/tag/%.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) $(TAG_SHARED_CFLAGS) -c -o $@ $<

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

# One program, in each way that it can be linked.

TAG_PROGRAM_CFLAGS = $(COMMON_CFLAGS) -g -Iuser/tag
TAG_PROGRAM_CXXFLAGS = -std=c++17 $(WARNINGS) $(CFLAGS) -g -MMD -MP -Iuser/tag
TAG_LINK_SHARED := -L$(BUILD)/lib -lpinsnoop-tag -Wl,-rpath,'$$ORIGIN/../lib'

tag_link_archive := $(TAG_STATIC)
tag_link_shared := $(TAG_LINK_SHARED)
tag_link_static := $(TAG_STATIC) -static
tag_link_stripped := $(TAG_STATIC) -static -s -ffunction-sections -fdata-sections -Wl,--gc-sections
tag_link_plugin := $(TAG_LINK_SHARED) -shared -fPIC

TAG_VARIANTS := $(addprefix $(BUILD)/tests/tagged-,archive shared static stripped plugin)
TAG_GUARDS := $(addprefix $(BUILD)/tests/tagged_guards-,O0 O2)
TAG_PROGRAMS := $(addprefix $(BUILD)/tests/tagged_,steps tangle owners)
TEST_PROGRAMS += $(BUILD)/bench/tags $(TAG_VARIANTS) $(TAG_GUARDS) $(BUILD)/tests/tagged_host \
	$(TAG_PROGRAMS) $(BUILD)/samples/boost-orders

$(TAG_VARIANTS): $(BUILD)/tests/tagged-%: tests/programs/tagged.c $(TAG_STATIC) $(TAG_SHARED)
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) $(TAG_PROGRAM_CFLAGS) -o $@ $< $(tag_link_$*)

$(TAG_GUARDS): $(BUILD)/tests/tagged_guards-%: tests/programs/tagged_guards.cpp $(TAG_STATIC)
	@mkdir -p $(@D)
	$(call quiet,CXX)$(CXX) $(TAG_PROGRAM_CXXFLAGS) -$* -o $@ $< $(TAG_STATIC)

$(BUILD)/tests/tagged_host: tests/programs/tagged_host.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) $(COMMON_CFLAGS) -o $@ $<

$(TAG_PROGRAMS): $(BUILD)/tests/%: tests/programs/%.c $(TAG_STATIC)
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) $(TAG_PROGRAM_CFLAGS) -o $@ $< $(TAG_STATIC)

$(BUILD)/bench/tags: tools/bench/tags.c $(TAG_STATIC)
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) $(TAG_PROGRAM_CFLAGS) -o $@ $< $(TAG_STATIC)

$(BUILD)/samples/boost-orders: samples/boost/orders.cpp $(TAG_STATIC)
	@mkdir -p $(@D)
	$(call quiet,CXX)$(CXX) $(TAG_PROGRAM_CXXFLAGS) -o $@ $< $(TAG_STATIC) -lboost_fiber \
		-lboost_context

$(BUILD)/unit/test_tag: $(TAG_STATIC)
