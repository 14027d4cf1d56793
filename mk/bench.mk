# make bench, or some of it: make bench BENCH="start storm" STORM_SECONDS=600

BENCH_PROGRAMS += $(BUILD)/bench/tags $(BUILD)/bench/synthesize

.PHONY: bench bench-programs
bench-programs: $$(PRODUCTS) $$(BENCH_PROGRAMS)

bench:
	@tools/setup bench
	@$(MAKE) $(PARALLEL) bench-programs
	@$(AS_ROOT) $(PYTHON) -B tools/bench/driver/main.py $(BENCH)
