LANGUAGE += -I$(BUILD)/syscalls

$(BUILD)/obj/common/proc/x86-syscalls.o tidy/common/proc/x86-syscalls.c: \
	$(BUILD)/syscalls/syscalls-64.inc $(BUILD)/syscalls/syscalls-32.inc

$(BUILD)/syscalls/syscalls-%.inc: $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) -E -dM -include asm/unistd_$*.h -x c /dev/null -o $@.macros
	sed -n 's/^#define __NR_\([a-z0-9_]*\) \([0-9]*\)$$/[\2] = "\1",/p' $@.macros >$@
