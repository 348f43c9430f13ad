# The library that is preloaded into commands, and embedded in the binary. It runs in other
# programs, so CFLAGS and its sanitizers do not reach it. It names no C library and no symbol
# versions, so that it loads beside an older glibc too. libgcc has AArch64's atomic operations.

PRELOAD := $(BUILD)/obj/common/source/alloc/preload
PRELOAD_SOURCES := $(wildcard common/source/alloc/preload/*.c)
PRELOAD_FLAGS := -O2 -flto -fPIC -fvisibility=hidden -fno-builtin -fno-plt -fno-stack-protector \
	-U_FORTIFY_SOURCE -fasynchronous-unwind-tables -fno-delete-null-pointer-checks

COMMON_OBJECTS += $(PRELOAD).embedded.o

$(PRELOAD).so: $(PRELOAD_SOURCES) common/source/alloc/preload/internal.h \
		include/pi/source/alloc/protocol.h $(BUILD)/flags
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(filter -Werror,$(CFLAGS)) $(PRELOAD_FLAGS) -shared -nostdlib \
		-Wl,--build-id,--eh-frame-hdr,-z,now,-z,relro,-z,noexecstack -o $@ $(PRELOAD_SOURCES) -lgcc

$(PRELOAD).embedded.o: common/bpf/embed.S $(PRELOAD).so
	$(CC) -DNAME=preload_image -DFILE='"$(PRELOAD).so"' -c -o $@ $<
