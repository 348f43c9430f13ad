# The help and the manual are held to the program.
# shellcheck disable=SC2013 # each line is a word

load helpers

applets() {
	procinspect --help | awk '$1 ~ /^pi-/ && !/\|/ { print $1 }'
}

@test "every applet has help with examples, a version and a link" {
	assert_equal "$(applets | sort)" "$(cd "$STAGE/build/bin" && printf '%s\n' pi-*)"
	for applet in $(applets); do
		run -0 "$applet" -h
		assert_line -n 0 --partial "usage: $applet"
		assert_line Examples:
		run -0 "$applet" --version
		assert_output --regexp "^$applet \(procinspect\) [0-9.]+$"
	done
}

@test "every flag in an applet's page is in its help" {
	for applet in $(applets); do
		for flag in $(grep -E '^\.It Fl' "$STAGE/man/$applet.1" | grep -oE 'Fl \\-[a-z0-9-]+' | cut -c6-); do
			"$applet" --help | grep -qE -- "--$flag( |$)" || fail "$applet --$flag"
		done
	done
}

@test "the overview lists every page, and every page that one refers to is there" {
	cd "$STAGE/man"
	for page in *.[17]; do
		[[ $page == procinspect.1 ]] || grep -qx ".It Xr ${page%.*} ${page##*.}" procinspect.1 || fail "$page"
	done
	for page in $(grep -ohE 'Xr (pi-|procinspect)[a-z-]* [17]' ./*.[17] | sed 's/Xr //; s/ /./' | sort -u); do
		assert [ -f "$page" ]
	done
}

@test "every flag and column is in the manual" {
	for applet in $(applets); do
		cat "$STAGE/man/$applet.1" "$STAGE/man/procinspect.7" >pages
		for flag in $("$applet" --help | sed -nE 's/^  (-., |    )--([a-z0-9-]+).*/\2/p'); do
			grep -qE "^\.It .*Fl \\\\-$flag( |$)" pages || fail "$applet --$flag"
		done
		for column in $("$applet" -H -o help | cut -f1 | grep -vx machine); do
			grep -qE "^\.It Cm (.* )?$column( |$)" "$STAGE/man/$applet.1" || fail "$applet -o $column"
		done
	done
}
