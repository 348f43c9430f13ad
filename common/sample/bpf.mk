# The BPF programs, which are compiled with clang whatever CC is, and embedded in the binary.

BPF_CC ?= clang
BPF_LANGUAGE = -target bpf -std=gnu17 -ffreestanding -idirafter /usr/include/$(shell uname -m)-linux-gnu
BPF_SOURCES := $(wildcard common/sample/*.bpf.c)
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/obj/%.o)
BPF_EMBEDDED := $(BPF_OBJECTS:.o=.embedded.o)
BPF_TIDY_GOALS := $(addprefix tidy/,$(BPF_SOURCES))

LIBS += -lbpf
COMMON_OBJECTS += $(BPF_EMBEDDED)

# The verifier needs -O2, and relocation needs -g.
$(BPF_OBJECTS): $(BUILD)/obj/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(BPF_CC) $(BPF_LANGUAGE) -O2 -g -fdebug-compilation-dir=. -Wall -Wextra -Wshadow \
		$(filter -Werror,$(CFLAGS)) -MMD -MP -c -o $@ $<

$(BPF_EMBEDDED): %.bpf.embedded.o: common/sample/bpf-embed.S %.bpf.o
	$(CC) -DNAME=$(notdir $*)_bpf -DFILE='"$*.bpf.o"' -c -o $@ $<

.PHONY: $(BPF_TIDY_GOALS)
lint: $(BPF_TIDY_GOALS)

$(BPF_TIDY_GOALS): tidy/%: | $(filter setup,$(MAKECMDGOALS))
	@clang-tidy --quiet $* -- $(BPF_LANGUAGE) 2>/dev/null
