# The Java tests compile their own programs, once for each JDK.

JNI_HEADERS = $(shell $(PYTHON) tools/jdk.py 21)/include
tidy/tests/java/%: TIDY_INCLUDES += $(foreach dir,$(JNI_HEADERS),-isystem $(dir) -isystem $(dir)/linux)

# Too slow for every run: the differential test on a machine loaded to five times its cores.
.PHONY: test-loaded
test-loaded: all
	@$(AS_ROOT) $(PYTHON) -B -m pytest tests/e2e/loaded_java.py $(TESTS)

# Every Java test on each of these.
JDKS ?= 21.0.2 21 22 23 24 25 26 27
.PHONY: test-jdks
test-jdks:
	@tools/setup test
	@$(MAKE) $(PARALLEL) test-programs
	@failed=; for version in $(JDKS); do echo "JDK $$version"; \
		$(AS_ROOT) env PINSNOOP_JDK_VERSIONS=$$version $(PYTHON) -B -m pytest \
			$(or $(TESTS),tests/e2e/test_java_*.py --ignore tests/e2e/test_java_releases.py) || \
			failed="$$failed $$version"; \
	done; [ -z "$$failed" ] || { echo "Tests failed on JDK$$failed"; exit 1; }
