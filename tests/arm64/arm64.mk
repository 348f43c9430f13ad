# The cross-build for AArch64, and its tests in QEMU.

# Debian's part: the compiler, the libraries, and the guest's disk and kernels. Checkouts can share it.
ARM64_DIR ?= $(BUILD)/arm64-debian
ARM64_BUILD := $(BUILD)/arm64
ARM64_STATIC := $(ARM64_BUILD)/static
PAGES ?= 4k
# What capture.sh runs on both machines, and what the tests with the tag "brief" run in the guest.
CAPTURED_FIXTURES := perf-allowed stacks patterns linked-list crash
BRIEF_FIXTURES := $(CAPTURED_FIXTURES) patterns-static stacks-signed stacks-static stacks-debug-frame

arm64_dir = $(abspath $(ARM64_DIR))
arm64_root = --sysroot=$(arm64_dir)/root
arm64_cc = $(strip $(ARM64_LAUNCHER) $(arm64_dir)/cross/$(1) $(arm64_root))
arm64_clang_flags = --target=aarch64-linux-gnu $(arm64_root) --gcc-toolchain=$(arm64_dir)/cross/usr
arm64_make = $(MAKE) --no-print-directory \
	CC='$(call arm64_cc,gcc)' GCC='$(call arm64_cc,gcc)' CXX='$(call arm64_cc,g++)' \
	CLANG='clang $(arm64_clang_flags)'
arm64_guest = ARM64_DIR=$(ARM64_DIR) PAGES=$(PAGES) tests/arm64/guest.sh
arm64_packages = $(shell sed -n $(foreach goal,all $(MAKECMDGOALS),-e 's,^$(goal) ,,p') tests/arm64/packages.txt)

.PHONY: arm64 arm64-programs arm64-static test-arm64 test-arm64-brief arm64-sysroot arm64-kernel
.PHONY: test-arm64-types test-arm64-runtimes

arm64-sysroot: | $(filter setup,$(MAKECMDGOALS))
ifneq ($(filter setup,$(MAKECMDGOALS)),)
	@tests/arm64/compiler.sh $(ARM64_DIR)
	@tests/arm64/root.sh $(ARM64_DIR) $(arm64_packages) $(ARM64_PACKAGES)
else
	@test -e $(ARM64_DIR)/root.img || { echo 'there is no $(ARM64_DIR): put "setup" before this goal' >&2; exit 2; }
endif

arm64-kernel: | $(filter setup,$(MAKECMDGOALS))
	@tests/arm64/kernel.sh $(ARM64_DIR) $(PAGES)

arm64: arm64-sysroot
	@+$(arm64_make) BUILD=$(ARM64_BUILD) $(or $(GOALS),all)

arm64-programs: arm64-sysroot
	@+$(arm64_make) BUILD=$(ARM64_BUILD) test-programs

arm64-static: arm64-sysroot
	@$(if $(filter setup,$(MAKECMDGOALS)),.dist/zydis.sh $(BUILD)/zydis)
	@+$(arm64_make) BUILD=$(ARM64_STATIC) STATIC=1 ZYDIS_SOURCE=$(BUILD)/zydis all \
		$(BRIEF_FIXTURES:%=$(ARM64_STATIC)/tests/%)

test-arm64: arm64-programs arm64-kernel
	@BUILD=$(ARM64_BUILD) $(arm64_guest) SUITE=$(or $(SUITE),core) AS=$${AS:-root} ONLY="$$ONLY" \
		JOBS=$(or $(JOBS),2) SLOWNESS=10 tests/run.sh $(ARM64_BUILD) $(TESTS)

RUNTIME_FIXTURES := go/switches go/calls java/Busy.class java/libnative.so

test-arm64-runtimes: arm64-programs arm64-kernel
	@+$(arm64_make) BUILD=$(ARM64_BUILD) $(RUNTIME_FIXTURES:%=$(ARM64_BUILD)/tests/%)
	@BUILD=$(ARM64_BUILD) $(arm64_guest) SUITE=all AS=$${AS:-root} ONLY="$$ONLY" JOBS=1 SLOWNESS=10 \
		tests/run.sh $(ARM64_BUILD) $(addprefix tests/runtimes/,go.bats java.bats python.bats)

# The host captures, the guest reads that and captures in turn, and the host reads that.
test-arm64-brief: all $(CAPTURED_FIXTURES:%=$(BUILD)/tests/%) $(BUILD)/tests/unit-frames \
		arm64-static arm64-kernel
	@tests/arm64/capture.sh $(BUILD) $(ARM64_STATIC)/tests/other-machine
	@BUILD=$(ARM64_STATIC) LIMIT=1800 $(arm64_guest) tests/arm64/brief.sh $(ARM64_STATIC) $(ARM64_STATIC)/captured
	@rm -rf $(BUILD)/tests/other-machine
	@mv $(ARM64_STATIC)/captured $(BUILD)/tests/other-machine
	@AS=root tests/run.sh $(BUILD) tests/arm64/across.bats

# Each name has a compiler and a level of optimisation.
ARM64_SHOPS := $(addprefix $(BUILD)/tests/arm64-shops/shop-,gcc-O2 gcc-Os g++-O2 clang-O2 clang++-O2)

$(ARM64_SHOPS): $(BUILD)/tests/arm64-shops/shop-%: $(wildcard tests/fixtures/types/*) | arm64-sysroot
	@mkdir -p $(@D)
	@ln -sfn $(arm64_dir)/root $(@D)/root
	$(if $(filter clang%,$*),$(subst -, -,$*) $(arm64_clang_flags),$(call arm64_cc,$(subst -, -,$*))) \
		-g -Wl,--build-id -o $@ $(if $(findstring ++,$*),-std=c++17) tests/fixtures/types/shop.c$(if $(findstring ++,$*),c)

test-arm64-types: all $(ARM64_SHOPS)
	@AS=root tests/run.sh $(BUILD) tests/types/arm64
