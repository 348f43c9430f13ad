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
		for flag in $(perl -lne 'print for /^\.It Fl/ ? /Fl \\-([a-z0-9-]+)/g : ()' "$STAGE/man/$applet.1"); do
			"$applet" --help | grep -E -- "--$flag( |$)" >/dev/null || fail "$applet --$flag"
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
	# The columns that an applet has from pi-ps are in pi-ps's page.
	of_ps=" $(pi-ps -H -o help | cut -f1 | xargs) "
	for applet in $(applets); do
		cat "$STAGE/man/$applet.1" "$STAGE/man/procinspect.7" >pages
		for flag in $("$applet" --help | sed -nE 's/^  (-., |    )--([a-z0-9-]+).*/\2/p'); do
			grep -qE "^\.It .*Fl \\\\-$flag( |$)" pages || fail "$applet --$flag"
		done
		[[ $applet != pi-@(plot|export) ]] || continue # they print no rows
		joined=" $("$applet" --help | sed -n '/^With -o, as in pi-ps:$/,/^$/p' | tail -n +2 | xargs) "
		for column in $("$applet" -H -o help | cut -f1 | sed /^machine$/d); do
			[[ $joined != *" $column "* || $of_ps != *" $column "* ]] || continue
			grep -qE "^\.It Cm (.* )?$column( |$)" "$STAGE/man/$applet.1" || fail "$applet -o $column"
		done
	done
}

# Prints the first literal block of a page, if that comes in the opening text of its description.
opening_example() {
	awk '/^\.Sh DESCRIPTION/ { is_opening = 1; next }
		is_opening && /^\.(Sh|Ss|Bl|Ed)/ { exit }
		is_example { print }
		is_opening && /^\.Bd -literal/ { is_example = 1 }' "$1"
}

@test "every page of section 1 opens with a short example that runs its applet and shows output" {
	for page in "$STAGE"/man/*.1; do
		name=$(basename "$page" .1)
		opening_example "$page" >example
		case $name in
		procinspect) command='pi-[a-z]+' ;;
		*) command="(pi-|procinspect )${name#pi-}" ;;
		esac
		grep -qE "^\\$ (.* )?$command( |$)" example || fail "$name has no example that runs it"
		[[ $(tail -n 1 example) != '$ '* ]] || fail "the example of $name shows no output"
		(($(wc -l <example) <= 12)) || fail "the example of $name is long"
	done
}
