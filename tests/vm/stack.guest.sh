# pi-stack on another kernel: its cores, its own threads, and hidden addresses.
# shellcheck shell=dash disable=SC3045 # busybox has ulimit -c

echo /tmp/dump >/proc/sys/kernel/core_pattern
for program in crash crash-32; do
	sh -c 'ulimit -c unlimited; ulimit -s 256; "$0" write; :' $program >/dev/null 2>&1
	expect "$program: the kernel's core" 'SIGSEGV 0x1230 *;work;write_badly - - *;wait_for_lock;* - - *;wait_for_lock;*' \
		"$(pi-stack --strict -o +addr dump | pi-sym -H -o signal,addr,stack)"
	rm dump
done
echo core >/proc/sys/kernel/core_pattern

kernel_names() {
	sed -n 's/^[^ ]* \([^+]*\)+.*/\1/p' "/proc/$1/stack" | tac | tr '\n' ';' | sed 's/;$//'
}

# Unlike kthreadd, this one does not wake between two looks.
idle=$(pidof oom_reaper)
expect "a kernel thread has only the kernel's frames" "$(kernel_names "$idle")" \
	"$(pi-stack --kernel "$idle" | pi-sym -H -o stack)"
expect "every process can be shown" oom_reaper "$(pi-stack --strict --kernel -a -H -o comm -w 'stack~kernel' -w "pid=$idle")"
echo 2 >/proc/sys/kernel/kptr_restrict
expect "with hidden addresses the frames have names" "- $(kernel_names "$idle")" \
	"$(pi-stack --kernel "$idle" | pi-sym -H -o loc,stack)"
echo 0 >/proc/sys/kernel/kptr_restrict
