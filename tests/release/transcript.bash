# Transcripts, in which a release's promises are kept. tests/release.bats checks them, and
# record.sh writes them.
#
# In a transcript, a line that starts with "$ " is a command. The lines after it are its stdout,
# and then "[exit N]" unless its status is 0. A line that starts with "# " is a comment.
# The wording of messages is not a promise, so stderr is left out.

# Prints a line for each spelling of each of an applet's flags, with "ARGUMENT" if it takes one.
flags_of() {
	"$1" --help | sed -nE 's/^  (-.|  ).? (--[a-z0-9-]+)( [A-Z])?.*/\1|\2|\3/p' |
		awk -F'|' '{ argument = $3 ? " ARGUMENT" : ""; print $2 argument }
			$1 != "  " { print $1 " is " $2 argument }'
}

# Prints the name and the type of each column that an applet offers when it has these flags.
columns_of() {
	"$@" -H -o help | cut -f1,2
}

# Prints the first line of a command's output.
header_of() {
	"$@" | sed -n 1p
}

# Prints which of the given words stdin holds. This is for pictures and binary formats.
words_among() {
	local IFS='|'
	grep -aoE "$*" | sort -u
}

export -f flags_of columns_of header_of words_among

# Copies a release's folder here, and builds what its transcripts need.
unpack_release() {
	cp -R "$1"/. .
	install -m 755 kept/.build-id/*/* program
	cc -shared -fPIC -o plugin.so plugin.c
}

# Runs the commands of a transcript, and prints the transcript with the output that they give now.
replay() {
	local line
	while IFS= read -r line; do
		[[ $line == [\$\#]\ * ]] || continue
		printf '%s\n' "$line"
		[[ $line == \#* ]] || bash -o pipefail -c "${line:2}" </dev/null || echo "[exit $?]"
	done <"$1"
}

# broken_promises lists|rows PROMISED ACTUAL: compares two transcripts of the same commands, and
# prints each promise that is broken. Lists may gain lines, in any order. Rows must be the same,
# except that a field which was "-" may have become known.
broken_promises() {
	awk -v kind="$1" '
		function same_row(was, is,    old, new, fields, i) {
			fields = split(was, old, "\t")
			if (fields != split(is, new, "\t"))
				return 0
			for (i = 1; i <= fields; i++)
				if (old[i] != "-" && old[i] "" != new[i] "")
					return 0
			return 1
		}
		FNR == 1 { side++; n = 0 }
		/^# / { next }
		/^\$ / { command[++n] = $0; next }
		{ line[side, n, ++lines[side, n]] = $0; has[side, n, $0] }
		END {
			for (n = 1; n in command; n++)
				for (i = 1; i <= lines[1, n] || (kind == "rows" && i <= lines[2, n]); i++) {
					was = line[1, n, i]
					is = line[2, n, i]
					if (kind == "lists" && !((2, n, was) in has))
						print command[n] "\n  lacks: " was
					if (kind == "rows" && !same_row(was, is))
						print command[n] "\n  was: " was "\n  is:  " is
				}
		}' "$2" "$3"
}
