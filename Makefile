# make [all], setup, demo, clean; .dist/dist.mk has the goals that ship the program, and
# tests/tests.mk those that check it. Everything is written under $(BUILD).

PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 \
	-Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef -Wwrite-strings \
	-Wimplicit-fallthrough -Wno-overlength-strings
LANGUAGE := -std=c17 -D_GNU_SOURCE -Iinclude
# _FORTIFY_SOURCE needs the optimiser, and hides from a sanitizer what that should see.
FORTIFY = $(if $(filter -O0 -fsanitize=% %_FORTIFY_SOURCE=2 %_FORTIFY_SOURCE=3,$(CPPFLAGS) $(CFLAGS)),,\
	$(if $(filter -O%,$(CFLAGS)),-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2))
HARDENING = -fPIE -fstack-protector-strong -fstack-clash-protection $(FORTIFY)
LINKAGE := -pie
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) $(LACK_FLAGS) $(CPPFLAGS) $(CFLAGS) -pthread
LINK = $(CC) $(LINKAGE) -Wl,--as-needed,-z,relro,-z,now,-z,noexecstack $(CFLAGS) $(LDFLAGS) -pthread

# What .dist/needs.sh found. It runs after "setup", so these are known only inside a recipe.
LIBS = $(file <$(BUILD)/needs/libs)
LACKS = $(file <$(BUILD)/needs/lacks)
LACK_FLAGS = $(if $(filter bpf,$(LACKS)),-DHAS_BPF=0) $(if $(filter decoder,$(LACKS)),-DHAS_DECODER=0) \
	$(if $(filter arm-asm,$(LACKS)),-DHAS_CAPSTONE=0)
LEFT_OUT = $(if $(filter bpf,$(LACKS)),$(LIBBPF_SOURCES)) $(if $(filter decoder,$(LACKS)),$(DECODER_SOURCES)) \
	$(if $(filter arm-asm,$(LACKS)),common/arch/arm64/capstone.c)

APPLETS := $(shell sed -n 's/^APPLET(\(.*\))$$/pi-\1/p' applets/applets.def)
APPLET_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard applets/*.c))
COMMON_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out %.bpf.c,$(wildcard common/*/*.c common/*/*/*.c)))

.PHONY: all setup needs demo clean
.DELETE_ON_ERROR:

all: $(BUILD)/bin/procinspect $(APPLETS:%=$(BUILD)/bin/%)

# A layer with libraries or rules of its own has them beside its code.
include $(wildcard common/*/*.mk common/*/*/*.mk)
include .dist/dist.mk

$(BUILD)/bin/procinspect: $(APPLET_OBJECTS) $(COMMON_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS) $(LDLIBS)

$(APPLETS:%=$(BUILD)/bin/%): | $(BUILD)/bin/procinspect
	ln -sf procinspect $@

# A source that takes a missing library gives an empty object.
$(BUILD)/obj/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $(if $(filter $<,$(LEFT_OUT)),-w -x c /dev/null,$<)

# In "make -j setup test", nothing is tried or compiled until the packages are there.
needs: export TRY_CC = $(CC) $(LANGUAGE) -fPIE $(LINKAGE) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)
needs: export TRY_BPF = $(BPF_CC) -target bpf
needs: | $(filter setup,$(MAKECMDGOALS))
	@STATIC='$(STATIC)' BUILT_IN='$(BUILT_IN)' .dist/needs.sh $(BUILD)/needs

# Rewritten only when the compiler or its flags change, which so rebuilds everything.
$(BUILD)/flags: export FLAGS = $(COMPILE) $(LINK) $(LIBS) $(LDLIBS)
$(BUILD)/flags: needs
	@mkdir -p $(@D)
	@printf '%s\n' "$$FLAGS" | cmp -s - $@ || printf '%s\n' "$$FLAGS" >$@

setup:
	@tests/setup.sh $(filter-out setup,$(MAKECMDGOALS))

demo: all
	@PATH="$(abspath $(BUILD))/bin:$$PATH" tests/demo.sh

clean:
	rm -rf $(BUILD)

-include tests/tests.mk
-include $(wildcard $(addprefix $(BUILD)/obj/,*/*.d */*/*.d */*/*/*.d))
