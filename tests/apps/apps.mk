TEST_PROGRAMS += $(BUILD)/apps/overlap
$(BUILD)/apps/overlap: $(BUILD)/obj/tests/apps/overlap.o $(BUILD)/obj/tests/opencl/programs/suite.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@ -pthread -lOpenCL
