# The Java tests compile their own programs, once for each JDK.

JNI_HEADERS = $(shell $(PYTHON) tools/jdk.py 21)/include
tidy/tests/java/%: TIDY_INCLUDES += $(foreach dir,$(JNI_HEADERS),-isystem $(dir) -isystem $(dir)/linux)

# Too slow for every run: the differential test on a machine loaded to five times its cores.
.PHONY: test-loaded
test-loaded: all
	@$(AS_ROOT) $(PYTHON) -B -m pytest tests/e2e/loaded_java.py $(TESTS)
