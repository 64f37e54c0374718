TRUST = $(BUILD)/tests/trust
TEST_PROGRAMS += $(addprefix $(TRUST)/,suite plug_in.so libfaulty.so privileged neighbour.so)

$(TRUST)/suite: $(patsubst %.c,$(BUILD)/obj/%.o,tests/opencl/programs/suite.c $(wildcard tests/trust/programs/*.c))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@ -pthread -lOpenCL -ldl

$(TRUST)/plug_in.so: tests/trust/plug_in.c
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -shared -fPIC $< -o $@ -lOpenCL

$(TRUST)/neighbour.so: tests/trust/neighbour.c
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) -shared -fPIC $< -o $@ -ldl

$(TRUST)/privileged: $(BUILD)/obj/tests/trust/privileged.o $(BUILD)/internals.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@ -pthread -ldl

WRAPPED = malloc calloc realloc aligned_alloc strdup asprintf realpath open_memstream newlocale \
          mmap pthread_create
$(TRUST)/libfaulty.so: $(BUILD)/obj/tests/trust/faults.o $(LIBRARY)
	@mkdir -p $(@D)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) -Wl,--version-script=$(BUILD)/exports.map -Wl,-Bsymbolic \
	    $(WRAPPED:%=-Wl,--wrap=%) $< $(CORE_OBJECTS) $(HOOK_OBJECTS) -o $@ -pthread -ldl

STRESS_MINUTES ?= 30
STRESS_SEED ?= 10

.PHONY: stress
stress: test-programs
	TEST_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests $(PYTHON) tests/trust/stress.py \
	    $(STRESS_MINUTES) $(STRESS_SEED)

.PHONY: test-faults
test-faults: test-programs
	TEST_FAULTS=1/1 $(PYTEST) -rP tests/trust/test_faults.py

# Sanitizers. A report from any process fails the goal, whatever its test made of it.

SANITIZED_TESTS ?= tests/unit tests/api tests/report tests/opencl tests/cuda tests/trust
QUICK_TESTS = tests/unit tests/opencl/test_ordering.py tests/cuda/test_cuda_splitting.py \
              tests/trust/test_stress.py -k 'not rusticl'
REPORTS = $(abspath $(BUILD))/reports

.PHONY: test-asan test-tsan test-sanitizers-quickly run-sanitized
test-asan: SANITIZERS = address,undefined
test-tsan: SANITIZERS = thread
test-asan test-tsan: test-%:
	$(MAKE) BUILD=$(BUILD)-$* CC=gcc RUNTIME=lib$*.so \
	    CFLAGS='-O1 -g -fsanitize=$(SANITIZERS) -fno-sanitize-recover=all' run-sanitized

test-sanitizers-quickly:
	$(MAKE) test-asan SANITIZED_TESTS="$(QUICK_TESTS)"
	$(MAKE) test-tsan SANITIZED_TESTS="$(QUICK_TESTS)"

run-sanitized: export TEST_PRELOAD_FIRST = $(realpath $(shell $(CC) -print-file-name=$(RUNTIME)))
run-sanitized: export ASAN_OPTIONS = log_path=$(REPORTS)/asan detect_leaks=0
run-sanitized: export UBSAN_OPTIONS = log_path=$(REPORTS)/ubsan print_stacktrace=1
run-sanitized: export TSAN_OPTIONS = log_path=$(REPORTS)/tsan atexit_sleep_ms=0 report_thread_leaks=0
run-sanitized: test-programs $(UNIT_TESTS)
	rm -rf $(REPORTS) && mkdir $(REPORTS)
	$(PYTEST) -m 'not gpu and not apps and not unsanitized' $(SANITIZED_TESTS)
	! grep -r '' $(REPORTS)

# The library and the unit tests for aarch64, under qemu.

ARM = $(BUILD)-aarch64
ARM_CMOCKA = $(abspath $(ARM))/cmocka/usr/lib/aarch64-linux-gnu
ARM_RUN = qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=$(ARM_CMOCKA)
ARM_UNITS = $(UNIT_TESTS:$(BUILD)/%=$(ARM)/%)

$(ARM_CMOCKA)/libcmocka.so:
	tests/trust/get-arm64-cmocka $(ARM)/cmocka

.PHONY: test-aarch64
test-aarch64: $(ARM_CMOCKA)/libcmocka.so
	$(MAKE) BUILD=$(ARM) CC=aarch64-linux-gnu-gcc AR=aarch64-linux-gnu-ar LDFLAGS=-L$(ARM_CMOCKA) \
	    $(ARM)/libgpuguard.so $(ARM)/tests/opencl/routes $(ARM_UNITS)
	TEST_BUILD=$(abspath $(ARM)) TEST_EMULATOR='$(ARM_RUN)' $(PYTHON) -m pytest -q -rs \
	    -p no:cacheprovider tests/unit tests/trust/test_emulated.py
