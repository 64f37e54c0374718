# The tests of CUDA's image formats compile their kernels with nvcc.
ifneq ($(NVCC),)

IMAGE_SOURCES := $(wildcard interpose/cuda/image/*.c)
GATE_TOOL = $(BUILD)/tests/cuda_image/gate_tool
TEST_PROGRAMS += $(GATE_TOOL)

$(GATE_TOOL): tests/cuda_image/gate_tool.c $(IMAGE_SOURCES:%.c=$(BUILD)/obj/%.o)
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) $(filter %.c %.o,$^) -o $@ -ldl

FUZZ_SECONDS ?= 60
IMAGE_FUZZER = $(BUILD)/tests/fuzz/fuzz_cuda_image

$(IMAGE_FUZZER): tests/fuzz/fuzz_cuda_image.c $(wildcard interpose/cuda/image/*)
	@mkdir -p $(@D)
	clang $(PROJECT_FLAGS) $(WARNINGS) -O1 -g -fsanitize=fuzzer,address,undefined \
	    -fno-sanitize-recover=all $(filter %.c,$^) -o $@ -ldl

$(IMAGE_FUZZER).corpus: tests/cuda_image/make-seeds | $(GATE_TOOL)
	$< $(NVCC) $(GATE_TOOL) $@ && touch $@

fuzz-cuda-image: $(IMAGE_FUZZER) $(IMAGE_FUZZER).corpus
	$^ -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=$(IMAGE_FUZZER).

else

fuzz-cuda-image:
	@echo "fuzz-cuda-image: skipped, since there is no nvcc to make its seeds"

endif
.PHONY: fuzz-cuda-image
