.PHONY: test-vm

test-vm: all $(FIXTURES)
	@tests/vm/run.sh $(BUILD) $(GUESTS)
