SCANNER_SOURCES = $(wildcard interpose/opencl/source/*.c) host/digest.c
TEST_PROGRAMS += $(BUILD)/tests/scanner/traits

$(BUILD)/tests/scanner/traits: tests/scanner/traits.c $(SCANNER_SOURCES:%.c=$(BUILD)/obj/%.o)
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) $(filter %.c %.o,$^) -o $@

$(BUILD)/tests/unit/test_recipe: private override LDFLAGS += -Wl,--wrap=malloc,--wrap=calloc,--wrap=strdup

FUZZ_SECONDS ?= 120
SOURCE_CORPUS = $(BUILD)/tests/fuzz/source-corpus

$(BUILD)/tests/fuzz/fuzz_source: tests/fuzz/fuzz_source.c $(SCANNER_SOURCES) \
                                 $(wildcard interpose/opencl/source/*.h)
	@mkdir -p $(@D)
	clang $(PROJECT_FLAGS) $(WARNINGS) -O1 -g -fsanitize=fuzzer,address,undefined \
	    -fno-sanitize-recover=all $(filter %.c,$^) -o $@

.PHONY: fuzz-source
fuzz-source: $(BUILD)/tests/fuzz/fuzz_source
	@mkdir -p $(SOURCE_CORPUS)
	{ printf '%s\0' '-I. -DA="1 + 2" -DQ(x)=#x -include h'; cat tests/scanner/fuzz_seed.cl; \
	  printf '\0#pragma once\n#define H get_group_id\n'; } > $(SOURCE_CORPUS)/seed
	$< -max_total_time=$(FUZZ_SECONDS) -max_len=2048 -timeout=60 -artifact_prefix=$(<D)/ \
	    $(SOURCE_CORPUS)
