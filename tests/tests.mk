# The goals that check the project. make test TESTS=tests/inspect/ps.bats runs one file.

# Fixtures are in a known state only with flags of our choosing, so CFLAGS does not reach them.
FIXTURE_CC = $(CC) $(LANGUAGE) -Wall -Wextra -O2 -g -pthread -Wl,--build-id
# For the fixtures that take one compiler, whatever CC is.
GCC := gcc
CLANG := clang
FIXTURES := $(patsubst tests/fixtures/%.c,$(BUILD)/tests/%,$(wildcard tests/fixtures/*.c))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/unit-%,$(wildcard tests/unit/*.c))
# A fixture that takes a compiler of test-all is added to this list, and not to FIXTURES.
EXTRA_FIXTURES :=
TESTS = $(filter-out tests/arm64/% tests/dist/% tests/soak/% tests/fixtures/%,$(wildcard tests/*.bats tests/*/*.bats))
# As shared libraries, gcc's two sanitizers cannot both write their reports to files.
SANITIZER_CFLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all \
	-fno-omit-frame-pointer -static-libasan -static-libubsan

include $(wildcard tests/fixtures/*.mk)

# Only x86 has a 32-bit sibling, and only AArch64 signs return addresses.
ifneq ($(filter aarch64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
FIXTURES := $(filter-out %-32,$(FIXTURES))
UNIT_TESTS := $(filter-out %/unit-x86,$(UNIT_TESTS))
# An atomic in libgcc's helper has no type.
$(BUILD)/tests/layouts: FIXTURE_FLAGS := -mno-outline-atomics
else
FIXTURES := $(filter-out %-signed,$(FIXTURES))
endif

include tests/bench/peers/peers.mk tests/fuzz/fuzz.mk tests/vm/vm.mk tests/arm64/arm64.mk

$(BUILD)/tests/%: tests/fixtures/%.c $(wildcard tests/fixtures/*.h) $(BUILD)/flags
	@mkdir -p $(@D)
	$(FIXTURE_CC) $(FIXTURE_FLAGS) -o $@ $< -ldl

$(UNIT_TESTS): $(BUILD)/tests/unit-%: $(BUILD)/obj/tests/unit/%.o $(COMMON_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) $(unit_flags) -o $@ $^ $(LIBS) $(LDLIBS) -lcmocka

# The decoder distrusts any code that a word of the file may point to. At a low address, a constant
# in some library's table can do that to a specimen by chance.
$(BUILD)/tests/unit-x86: unit_flags := -no-pie -Wl,-Ttext-segment=0x5a700000

C_FILES = $(shell find applets common include tests -name '*.[ch]')
SHELL_FILES = .ci/run $(wildcard .dist/*.sh) completions/procinspect.bash $(shell find tests -name '*.sh' -o -name '*.bash' -o -name '*.bats')
TIDY_GOALS := $(addprefix tidy/,$(filter-out %.bpf.c,$(filter %.c,$(C_FILES))))

.PHONY: test test-all test-sanitized test-programs test-dist test-fresh test-runtimes soak
.PHONY: lint lint-layers format bench $(TIDY_GOALS)

test-programs: all $(FIXTURES) $(UNIT_TESTS)

test: test-programs
	@SUITE=core tests/run.sh $(BUILD) $(TESTS)

test-all: test-programs $(EXTRA_FIXTURES)
	@tests/run.sh $(BUILD) $(TESTS)

test-sanitized: | $(filter setup,$(MAKECMDGOALS))
	@$(MAKE) --no-print-directory test-all SANITIZED=1 BUILD=$(BUILD)/sanitized CC=gcc \
		CFLAGS='$(SANITIZER_CFLAGS)' LDLIBS=tests/runner/leak-check.c

test-runtimes: test-programs $(EXTRA_FIXTURES)
	@tests/runtimes/run.sh $(BUILD) '$(RUNTIMES)'

# These tests build the program, which takes longer than others may.
test-dist: all $(FIXTURES)
	@AS=root SLOWNESS=5 tests/run.sh $(BUILD) tests/dist

soak: all $(FIXTURES)
	@AS=root SOAK_SECONDS=$(or $(SOAK_SECONDS),600) tests/run.sh $(BUILD) tests/soak

test-fresh: dist | $(filter setup,$(MAKECMDGOALS))
	@tests/dist/fresh.sh $(BUILD) $(or $(RELEASES),bookworm trixie bullseye)

bench: all $(FIXTURES) $(PEERS)
	@tests/bench/run.sh $(BUILD) $(BENCHES)

lint: lint-layers $(TIDY_GOALS) | $(filter setup,$(MAKECMDGOALS))
	@clang-format --dry-run --Werror $(C_FILES)
	@shellcheck -x -P SCRIPTDIR $(SHELL_FILES)
	@mandoc -Tlint -Wwarning man/*.[1-9]

# The starter is the text of a plug-in, and no part of the program.
lint-layers:
	@awk -f tests/lint/layers.awk common/README.md \
		$(filter-out common/plugin/starter/%,$(filter applets/% common/% include/pi/%,$(C_FILES)))

$(TIDY_GOALS): tidy/%: | $(filter setup,$(MAKECMDGOALS))
	@clang-tidy --quiet $* -- $(LANGUAGE) $(CPPFLAGS) 2>/dev/null

format:
	clang-format -i $(C_FILES)
