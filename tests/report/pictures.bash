# For the tests of pi-plot and pi-export.

# browse FILE STEP...: see fixtures/plot/browser.js.
browse() {
	timeout 100 node "$STAGE/tests/fixtures/plot/browser.js" "$@"
}

# query FILE XPATH, by an XML parser, which also refuses a file that is not well formed.
query() {
	sed 's/ xmlns="[^"]*"//' "$1" | xmllint --huge --xpath "$2" -
}

# The XPath of the group whose tooltip has $1 as its first line.
group() {
	printf "//g[substring-before(title, '\n') = '%s']" "$1"
}

# figures FILE NAME: the second line of its tooltip.
figures() {
	query "$1" "substring-after($(group "$2")/title, '"$'\n'"')"
}

# As fields have them, and as they are to be shown.
# shellcheck disable=SC2034 # for the tests
ODD_NAMES=('</title><script>alert(1)</script>' 'a&b"]]>' 'back\\slash\ttab\x1b\xff' $'é漢\xef\xbf\xbf')
# shellcheck disable=SC2034 # for the tests
ODD_SHOWN=('</title><script>alert(1)</script>' 'a&b"]]>' 'back\slash\ttab\x1b\xff' 'é漢\xef\xbf\xbf')

stack_rows() {
	rows 'pid|tid|time|comm|event|period|stack' \
		'7|7|100.0|app|cpu-clock|4000000|main;parse;read' \
		'7|7|100.1|app|cpu-clock|1000000|main;parse' \
		'7|8|100.2|worker|cpu-clock|2000000|main;draw;draw;fill' \
		'7|8|100.3|worker|cpu-clock|1000000|main;draw;read' \
		'7|8|100.4|worker|cpu-clock|2000000|main;draw;draw;fill'
}

# A build in which the pid 11 is used twice, and one process outlives the rows.
build_rows() {
	rows 'pid|time|action|ppid|comm|status|elapsed|args' \
		'10|100|exec|1|make|-|-|make all' \
		'11|101|exec|10|cc|-|-|/usr/bin/cc a.c' \
		'12|102|exec|11|as|-|-|as a.s' \
		'12|103|exit|11|as|0|1|as a.s' \
		'11|105|exit|10|cc|0|4|/usr/bin/cc a.c' \
		'11|106|exec|10|cc|-|-|/usr/bin/cc b.c --token=hunter2' \
		'13|107|exec|11|cache|-|-|cache' \
		'11|108|exit|10|cc|SIGSEGV|2|/usr/bin/cc b.c --token=hunter2' \
		'10|110|exit|1|make|2|10|make all'
}
