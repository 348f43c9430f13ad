# layers.awk, on a small tree that keeps to its table until each test breaks one rule.

load ../helpers

# shellcheck disable=SC2016 # Markdown
before_each() {
	mkdir -p applets common/{top,middle/part,low,base} include/pi/low
	printf '%s\n' '| Layer | Job | Calls |' '|---|---|---|' \
		'| `top` | Above `low` | `middle` |' \
		'| `middle`, `middle/part` | | `low` |' \
		'| `low` | | |' \
		'| `base` | | |' '' '| Library | For |' '| `libelf` | |' >common/README.md
	printf '#include %s\n' '<pi/low/a.h>' '<pi/top/a.h>' >applets/a.c
	printf '#include %s\n' '<stdio.h>' '<pi/middle/part/a.h>' '<pi/base/a.h>' '"own.h"' >common/top/a.c
	echo '#include <pi/middle/part/a.h>' >common/middle/a.c
	printf '#include %s\n' '<pi/middle/a.h>' '<pi/low/a.h>' >common/middle/part/a.c
	echo '#include <pi/base/a.h>' | tee common/low/a.c include/pi/low/a.h >common/base/a.c
}

check_layers() {
	find applets common include -name '*.[ch]' \
		-exec awk -f "$STAGE/tests/lint/layers.awk" common/README.md {} +
}

@test "a tree that keeps to its table passes" {
	run -0 check_layers
	assert_output ''
}

@test "a call upwards fails, from a header too, and even if the table lists it" {
	echo '#include <pi/top/a.h>' >>include/pi/low/a.h
	run -1 check_layers
	assert_output 'include/pi/low/a.h:2: low may not call top, which is above it in common/README.md'
	# shellcheck disable=SC2016 # Markdown
	sed -i '5s/|$/`top` |/' common/README.md
	run -1 check_layers
	assert_output 'common/README.md:5: low may not call top, which is above it'
}

@test "a call that the table does not list fails" {
	echo '#include <pi/low/a.h>' >>common/top/a.c
	run -1 check_layers
	assert_output 'common/top/a.c:5: top calls low, which its row in common/README.md does not list'
}

@test "a listed call that is no longer made fails" {
	sed -i /low/d common/middle/part/a.c
	run -1 check_layers
	assert_output 'common/README.md:4: middle does not call low, so its row must not list it'
}

@test "a folder that the table lacks fails, and so does one that only the table has" {
	mv common/middle/part common/middle/piece
	run -1 check_layers
	assert_line "common/middle/piece/a.c: the folder 'middle/piece' is missing from the table in common/README.md"
	assert_line 'common/README.md:4: there is no code in middle/part'
}

@test "another folder's private header fails, in an applet too" {
	echo '#include "../common/top/own.h"' >>applets/a.c
	echo '#include "part/own.h"' >>common/middle/a.c
	run -1 check_layers
	assert_line --partial 'applets/a.c:3: "../common/top/own.h" is private'
	assert_line --partial 'common/middle/a.c:2: "part/own.h" is private'
}
