# Fuzz targets for what we read from the environment, the machine and our own files.

FUZZ_SECONDS ?= 60
FUZZ_BUILD = $(BUILD)/fuzz
FUZZED = settings sysfs cache ledger live
FUZZ_FLAGS = -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all

$(BUILD)/fuzz_live: $(addprefix $(BUILD)/obj/cli/,top/sample.o top/frame.o memory.o demangle.o)
$(BUILD)/fuzz_live: FUZZ_LIBRARIES = -Wl,--wrap=gg_live_files_each -liberty
$(FUZZED:%=$(BUILD)/fuzz_%): $(BUILD)/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(BUILD)/core.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(filter %.o,$^) $(BUILD)/core.a -o $@ $(FUZZ_LIBRARIES)

.PHONY: fuzz fuzzers $(FUZZED:%=fuzz-%)
fuzz: $(FUZZED:%=fuzz-%) fuzz-setup fuzz-source fuzz-cuda-image

fuzzers:
	$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='$(FUZZ_FLAGS)' $(FUZZED:%=$(FUZZ_BUILD)/fuzz_%)

$(FUZZED:%=fuzz-%): fuzz-%: fuzzers
	@mkdir -p $(FUZZ_BUILD)/$*.corpus
	$(FUZZ_BUILD)/fuzz_$* -max_total_time=$(FUZZ_SECONDS) -timeout=60 -len_control=20 -verbosity=0 \
	    -print_final_stats=1 -print_funcs=0 -dict=tests/fuzz/words.dict -artifact_prefix=$(FUZZ_BUILD)/$*. \
	    $(FUZZ_BUILD)/$*.corpus
