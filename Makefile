# make [all], setup, demo, test, lint, bench, install, clean. Everything is written under $(BUILD).

PREFIX ?= /usr/local
BUILD ?= build
CFLAGS ?= -O2 -g

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 \
	-Wstrict-prototypes -Wmissing-prototypes -Wvla -Wundef -Wwrite-strings \
	-Wimplicit-fallthrough -Wno-overlength-strings
LANGUAGE := -std=c17 -D_GNU_SOURCE -Iinclude
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -pthread
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed
LIBS := -ldw -lelf -lZydis -lbsd

APPLETS := $(shell sed -n 's/^APPLET(\(.*\))$$/pi-\1/p' applets/applets.def)
APPLET_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard applets/*.c))
COMMON_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out %.bpf.c,$(wildcard common/*/*.c)))

.PHONY: all setup demo install clean FORCE
.DELETE_ON_ERROR:

all: $(BUILD)/bin/procinspect $(APPLETS:%=$(BUILD)/bin/%)

# A layer with libraries or rules of its own has them beside its code.
include $(wildcard common/*/*.mk)

$(BUILD)/bin/procinspect: $(APPLET_OBJECTS) $(COMMON_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBS) $(LDLIBS)

$(APPLETS:%=$(BUILD)/bin/%): | $(BUILD)/bin/procinspect
	ln -sf procinspect $@

$(BUILD)/obj/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

# Rewritten only when the compiler or its flags change, which so rebuilds everything. In
# "make -j setup test", nothing is compiled until the packages are there.
$(BUILD)/flags: export FLAGS = $(COMPILE) $(LINK) $(LIBS) $(LDLIBS)
$(BUILD)/flags: FORCE | $(filter setup,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	@printf '%s\n' "$$FLAGS" | cmp -s - $@ || printf '%s\n' "$$FLAGS" >$@

setup:
	@tests/setup.sh $(filter-out setup,$(MAKECMDGOALS))

demo: all
	@PATH="$(abspath $(BUILD))/bin:$$PATH" tests/demo.sh

install: all
	install -D -m 755 -t "$(DESTDIR)$(PREFIX)/bin" $(BUILD)/bin/procinspect
	for applet in $(APPLETS); do ln -sf procinspect "$(DESTDIR)$(PREFIX)/bin/$$applet"; done
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/man/man1" man/*.1
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/man/man7" man/*.7

clean:
	rm -rf $(BUILD)

-include tests/tests.mk
-include $(wildcard $(BUILD)/obj/*/*.d $(BUILD)/obj/*/*/*.d)
