# The BPF programs, which are compiled with clang whatever CC is, and embedded in the binary.

BPF_CC ?= clang
# From clang 20 the default is v3, whose atomic instructions Linux 5.10 refuses.
BPF_LANGUAGE = -target bpf -mcpu=v2 -std=gnu17 -Iinclude -ffreestanding -idirafter /usr/include/$(shell uname -m)-linux-gnu
# The programs are for the machine that CC compiles for, which need not be this one.
BPF_MACHINE = $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
BPF_SOURCES := $(wildcard common/source/*/*.bpf.c)
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/obj/%.o)
BPF_EMBEDDED := $(BPF_OBJECTS:.o=.embedded.o)
BPF_TIDY_GOALS := $(addprefix tidy/,$(BPF_SOURCES))

LIBBPF_SOURCES := common/bpf/probe.c common/bpf/types.c
COMMON_OBJECTS += $(BPF_EMBEDDED)

# The verifier needs -O2, and relocation needs -g. A build without BPF embeds empty files.
$(BPF_OBJECTS): $(BUILD)/obj/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(if $(filter bpf,$(LACKS)),: >$@ ||) $(BPF_CC) $(BPF_LANGUAGE) -DMACHINE_$(BPF_MACHINE) -O2 -g \
		-fdebug-compilation-dir=. -Wall -Wextra -Wshadow $(filter -Werror,$(CFLAGS)) -MMD -MP -c -o $@ $<

$(BPF_EMBEDDED): %.bpf.embedded.o: common/bpf/embed.S %.bpf.o
	$(CC) -DNAME=$(notdir $*)_bpf -DFILE='"$*.bpf.o"' -c -o $@ $<

.PHONY: $(BPF_TIDY_GOALS)
lint: $(BPF_TIDY_GOALS)

$(BPF_TIDY_GOALS): tidy/%: | $(filter setup,$(MAKECMDGOALS))
	@clang-tidy --quiet $* -- $(BPF_LANGUAGE) -DMACHINE_x86_64 2>/dev/null
	@clang-tidy --quiet $* -- $(BPF_LANGUAGE) -DMACHINE_aarch64 2>/dev/null
