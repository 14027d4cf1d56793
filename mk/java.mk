# The Java tests compile their own programs, once for each JDK. Only the linter needs a rule here.

JNI_HEADERS = $(shell $(PYTHON) tools/jdk.py 21)/include
tidy/tests/java/%: TIDY_INCLUDES += $(foreach dir,$(JNI_HEADERS),-isystem $(dir) -isystem $(dir)/linux)
