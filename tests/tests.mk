# The goals that check the project. make test TESTS=tests/ps.bats runs one file.

# Fixtures are in a known state only with flags of our choosing, so CFLAGS does not reach them.
FIXTURE_CC = $(CC) $(LANGUAGE) -Wall -Wextra -O2 -g -pthread -Wl,--build-id
FIXTURES := $(patsubst tests/fixtures/%.c,$(BUILD)/tests/%,$(wildcard tests/fixtures/*.c))
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/tests/unit-%,$(wildcard tests/unit/*.c))

include $(wildcard tests/fixtures/*.mk)
include tests/fuzz/fuzz.mk tests/vm/vm.mk

$(BUILD)/tests/%: tests/fixtures/%.c $(wildcard tests/fixtures/*.h) $(BUILD)/flags
	@mkdir -p $(@D)
	$(FIXTURE_CC) $(FIXTURE_FLAGS) -o $@ $<

$(UNIT_TESTS): $(BUILD)/tests/unit-%: $(BUILD)/obj/tests/unit/%.o $(COMMON_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS) $(LDLIBS) -lcmocka

C_FILES = $(shell find applets common include tests -name '*.[ch]')
SHELL_FILES = .ci/run .dist/deb.sh completions/procinspect.bash $(shell find tests -name '*.sh' -o -name '*.bash' -o -name '*.bats')
TIDY_GOALS := $(addprefix tidy/,$(filter-out %.bpf.c,$(filter %.c,$(C_FILES))))

.PHONY: test test-programs test-dist test-fresh soak lint format bench $(TIDY_GOALS)

test-programs: all $(FIXTURES) $(UNIT_TESTS)

test: test-programs
	@tests/run.sh $(BUILD) $(TESTS)

test-dist: all $(FIXTURES)
	@AS=root tests/run.sh $(BUILD) tests/dist

soak: all $(FIXTURES)
	@AS=root SOAK_SECONDS=$(or $(SOAK_SECONDS),600) tests/run.sh $(BUILD) tests/soak

test-fresh: dist | $(filter setup,$(MAKECMDGOALS))
	@tests/dist/fresh.sh $(BUILD)

bench: all $(FIXTURES)
	@tests/bench/run.sh $(BUILD) $(BENCHES)

lint: $(TIDY_GOALS) | $(filter setup,$(MAKECMDGOALS))
	@clang-format --dry-run --Werror $(C_FILES)
	@shellcheck -x -P SCRIPTDIR $(SHELL_FILES)
	@mandoc -Tlint -Wwarning man/*.[1-9]

$(TIDY_GOALS): tidy/%: | $(filter setup,$(MAKECMDGOALS))
	@clang-tidy --quiet $* -- $(LANGUAGE) $(CPPFLAGS) 2>/dev/null

format:
	clang-format -i $(C_FILES)
