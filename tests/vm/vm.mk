.PHONY: vm

vm: all $(FIXTURES)
	@tests/vm/run.sh $(BUILD) $(GUESTS)
