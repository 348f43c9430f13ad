# The goals that ship the program: install, uninstall, static, deb and dist.

VERSION := $(shell sed -n 's/^\#define PROCINSPECT_VERSION "\(.*\)"/\1/p' include/pi/cli/cli.h)
BINDIR ?= $(PREFIX)/bin
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
BASHDIR ?= $(DATADIR)/bash-completion/completions
FISHDIR ?= $(DATADIR)/fish/vendor_completions.d
ZSHDIR ?= $(DATADIR)/zsh/site-functions
PUBLIC_HEADERS := $(wildcard include/*.h)

.PHONY: install uninstall static deb dist

install: all
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(BUILD)/bin/procinspect
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" man/*.1
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man7" man/*.7
	for header in $(PUBLIC_HEADERS); do install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" $$header || exit; done
	install -D -m 644 completions/procinspect.bash "$(DESTDIR)$(BASHDIR)/procinspect"
	install -D -m 644 completions/procinspect.fish "$(DESTDIR)$(FISHDIR)/procinspect.fish"
	install -D -m 644 completions/procinspect.zsh "$(DESTDIR)$(ZSHDIR)/_procinspect"
	for applet in $(APPLETS); do \
		ln -sf procinspect "$(DESTDIR)$(BINDIR)/$$applet" && \
		ln -sf procinspect "$(DESTDIR)$(BASHDIR)/$$applet" && \
		ln -sf procinspect.fish "$(DESTDIR)$(FISHDIR)/$$applet.fish" || exit; \
	done

uninstall:
	@for name in procinspect $(APPLETS); do \
		rm -f "$(DESTDIR)$(BINDIR)/$$name" "$(DESTDIR)$(BASHDIR)/$$name" \
			"$(DESTDIR)$(FISHDIR)/$$name.fish" || exit; \
	done
	@for page in $(notdir $(wildcard man/*.[17])); do \
		rm -f "$(DESTDIR)$(MANDIR)/man$${page##*.}/$$page" || exit; \
	done
	@rm -f "$(DESTDIR)$(ZSHDIR)/_procinspect" $(PUBLIC_HEADERS:include/%="$(DESTDIR)$(INCLUDEDIR)/%")

static: ZYDIS_SOURCE ?= $(BUILD)/zydis
static: | $(filter setup,$(MAKECMDGOALS))
	@$(if $(filter setup,$(MAKECMDGOALS)),.dist/zydis.sh $(ZYDIS_SOURCE))
	@$(MAKE) --no-print-directory STATIC=1 BUILD=$(BUILD)/static ZYDIS_SOURCE=$(ZYDIS_SOURCE) all
	@echo "static: $(BUILD)/static/bin/procinspect"

ifdef STATIC
LINKAGE := -static-pie
LANGUAGE += -DHAS_LOADER=0
endif

# Any build compiles Zydis itself if ZYDIS_SOURCE names its source, with or without Zycore's inside.
ZYDIS_FILES := $(if $(ZYDIS_SOURCE),$(wildcard $(ZYDIS_SOURCE)/src/*.c))
ifneq ($(ZYDIS_FILES),)
ZYDIS_FLAGS := -DZYDIS_STATIC_BUILD -DZYCORE_STATIC_BUILD -isystem $(ZYDIS_SOURCE)/include \
	-isystem $(ZYDIS_SOURCE)/dependencies/zycore/include
BUILT_IN += Zydis
LANGUAGE += $(ZYDIS_FLAGS)
COMMON_OBJECTS += $(ZYDIS_FILES:$(ZYDIS_SOURCE)/src/%.c=$(BUILD)/obj/zydis/%.o)

$(BUILD)/obj/zydis/%.o: $(ZYDIS_SOURCE)/src/%.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(HARDENING) $(ZYDIS_FLAGS) -I$(ZYDIS_SOURCE)/src $(CPPFLAGS) $(CFLAGS) -w -DNDEBUG -c -o $@ $<
endif

deb: all
	@rm -rf $(BUILD)/deb
	@$(MAKE) -s install PREFIX=/usr DESTDIR=$(BUILD)/deb/debian/procinspect \
		ZSHDIR=/usr/share/zsh/vendor-completions
	@.dist/deb.sh $(BUILD) $(VERSION)

SOURCES := .ci .clang-format .clang-tidy .dist .gitignore LICENSE Makefile README.md \
	applets common completions include man tests

dist:
	@mkdir -p $(BUILD)
	tar --sort=name --owner=0 --group=0 --numeric-owner --mode=go-w,a+rX \
		--transform 's,^,procinspect-$(VERSION)/,S' -czf $(BUILD)/procinspect-$(VERSION).tar.gz $(SOURCES)
