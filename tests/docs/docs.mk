TEST_PROGRAMS += $(BUILD)/docs/tables
