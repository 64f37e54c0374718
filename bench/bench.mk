# Benchmarks want a quiet machine. BENCH_FLAGS names the parts to run; see docs/figures.md.

BENCH = BUILD=$(BUILD) $(PYTHON)

$(BUILD)/bench/overhead: bench/overhead.c
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) $< -o $@ -lOpenCL -ldl

.PHONY: bench bench-programs bench-splitting bench-throttling
bench-programs: all $(BUILD)/bench/overhead

bench: bench-programs
	$(BENCH) bench/overhead.py $(BENCH_FLAGS)

bench-splitting: test-programs
	$(BENCH) bench/splitting.py $(BENCH_FLAGS)

bench-throttling: test-programs
	$(BENCH) bench/throttling.py $(or $(BENCH_FLAGS),opencl)
