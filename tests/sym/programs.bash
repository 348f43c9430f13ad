# What the tests of pi-sym share. They build their own programs, since how is what they test.

SOURCES=$STAGE/tests/fixtures/sym

# build OUTPUT [FLAG...]: with $COMPILER, or gcc.
build() {
	"${COMPILER:-gcc}" -O2 -g -Wl,--build-id -o "$@" "$SOURCES/library.c" "$SOURCES/program.c"
}

# ask COLUMNS ARGUMENT...: the bare answers, with "|" for a tab.
ask() {
	timeout 60 pi-sym -H -o "$@" | tr '\t' '|'
}

line_of() {
	grep -n -F "$2" "$SOURCES/$1" | cut -d: -f1
}

# Every address of its .text.
all_addresses() {
	random_addresses "$1" 20000 | sort -u
}

# Moves the symbols and DWARF of FILE to FILE.debug.
split_off_debug() {
	objcopy --only-keep-debug "$1" "$1.debug"
	strip "$1"
}

# id_path DIRECTORY FILE: where a debug directory has it. Makes the way there.
id_path() {
	local id
	id=$(build_id_of "$2")
	mkdir -p "$1/.build-id/${id:0:2}"
	echo "$1/.build-id/${id:0:2}/${id:2}"
}

# converse ARGUMENT...: starts pi-sym as a coprocess, with its messages in "errors".
converse() {
	coproc pi-sym -H "$@" 2>errors 3>&-
	STARTED+=("$COPROC_PID")
}

# assert_answer QUESTION ANSWER
assert_answer() {
	local answer
	echo "$1" >&"${COPROC[1]}"
	read -r -t 60 answer <&"${COPROC[0]}"
	assert_equal "${answer//$'\t'/|}" "$2"
}
