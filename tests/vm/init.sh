#!/bin/busybox sh
# The guest's first process: runs each script in /guests, and closes with the count of their checks.
# shellcheck shell=dash disable=SC1090,SC2034,SC2317 # the scripts are found at run time, and call these

/bin/busybox --install -s /bin
export PATH=/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tmpfs tmpfs /tmp
ip link set lo up
cd /tmp || exit

passed=0 failed=0

# expect TITLE PATTERN ACTUAL: the lines of ACTUAL, joined by spaces, match the shell pattern.
expect() {
	local actual
	actual=$(printf '%s' "$3" | tr '\t\n' '  ')
	# shellcheck disable=SC2254 # it is a pattern
	case $actual in
	$2) passed=$((passed + 1)) && echo "ok $1" ;;
	*) failed=$((failed + 1)) && printf 'not ok %s\n# expected: %s\n# actual: %s\n' "$1" "$2" "$actual" ;;
	esac
}

# Starts an observer whose rows go to "rows", and waits until it is attached. Sets OBSERVER.
observe() {
	rm -f rows
	"$@" >rows &
	OBSERVER=$!
	while [ ! -s rows ] && kill -0 "$OBSERVER"; do sleep 0.1; done
}

# Starts a fixture, and waits until it is ready. Sets PID and READY.
start() {
	rm -f ready && mkfifo ready
	"$@" >ready &
	PID=$!
	read -r READY <ready
}

stop_observer() {
	kill "$OBSERVER"
	wait "$OBSERVER"
}

as_nobody() {
	/bin/setpriv --reuid=65534 --regid=65534 --clear-groups "$@" 2>&1
}

echo "# Linux $(uname -r)"
for script in /guests/*; do
	. "$script"
done
echo "$passed passed, $failed failed"
poweroff -f
