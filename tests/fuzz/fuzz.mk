FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzz-%,$(wildcard tests/fuzz/*.c))

.PHONY: fuzz fuzzers

fuzz: | $(filter setup,$(MAKECMDGOALS))
	@$(MAKE) --no-print-directory fuzzers BUILD=$(BUILD)/fuzz CC=clang \
		CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'
	@tests/fuzz/run.sh $(BUILD)/fuzz $(TARGETS)

fuzzers: $(FUZZERS)

$(FUZZERS): $(BUILD)/fuzz-%: $(BUILD)/obj/tests/fuzz/%.o $(COMMON_OBJECTS)
	$(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS) $(LDLIBS)
