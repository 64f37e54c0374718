REPORT_PROGRAMS = $(addprefix $(BUILD)/tests/report/,drive launch_in_dlopen)
TEST_PROGRAMS += $(REPORT_PROGRAMS)

$(BUILD)/tests/report/launch_in_dlopen: OWN_DLOPEN = -Wl,--wrap=dlopen

$(REPORT_PROGRAMS): $(BUILD)/%: %.c $(BUILD)/core.a
	@mkdir -p $(@D)
	$(COMPILE) $(LDFLAGS) $(OWN_DLOPEN) $< $(BUILD)/core.a -o $@
