# The assembler includes these, so the compiler does not list them.
$(BUILD)/obj/common/plugin/starter.o: $(wildcard common/plugin/starter/*/*)
