# Programs that know nothing of pinsnoop, built in the ways that others build theirs.

FRAMES_gcc := $(CXX) -O2 -g
FRAMES_unoptimised := $(CXX) -O0 -g -no-pie
FRAMES_frame_pointers := $(CXX) -O2 -g -gdwarf-4 -gz -fno-omit-frame-pointer
FRAMES_static := $(CXX) -O2 -g -static -DSTATIC
FRAMES_clang := $(CLANG) --driver-mode=g++ -O2 -g -fuse-ld=lld
FRAMES_debug_frame := $(CXX) -O2 -g -fno-exceptions -fno-asynchronous-unwind-tables
FRAMES_BUILDS := gcc unoptimised frame_pointers static clang debug_frame

TEST_PROGRAMS += $(addprefix $(BUILD)/tests/,pthreads pthreads_bare frames_plugin.so \
	$(FRAMES_BUILDS:%=frames-%))

$(BUILD)/tests/frames-%: tests/programs/frames.cpp
	@mkdir -p $(@D)
	$(call quiet,CXX)$(FRAMES_$*) $(WARNINGS) -o $@ $<

$(BUILD)/tests/frames_plugin.so: tests/programs/frames_plugin.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) $(WARNINGS) -O2 -g -shared -fPIC -o $@ $<

$(BUILD)/tests/pthreads: tests/programs/pthreads.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) -D_GNU_SOURCE $(WARNINGS) -O2 -g -pthread -o $@ $<

# Static and stripped, so that not even libc's functions have names.
$(BUILD)/tests/pthreads_bare: tests/programs/pthreads.c
	@mkdir -p $(@D)
	$(call quiet,CC)$(CC) -D_GNU_SOURCE $(WARNINGS) -O2 -pthread -static -s -o $@ $<
