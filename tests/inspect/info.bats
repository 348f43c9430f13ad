# pi-info
# shellcheck disable=SC2154 # "run" sets stderr

load ../helpers

value_of() {
	pi-info -H -o value -w "key=$2" "$1" -p "$PID"
}

@test "env keeps order and duplicates" {
	start "$FIXTURES/states" environment B=1 A=$'x\ty=z' B=2 EMPTY= bare
	run -0 pi-info env -p "$PID"
	assert_rows 'pid|section|key|value' "$PID|env|B|1" "$PID|env|A|x\\ty=z" "$PID|env|B|2" \
		"$PID|env|EMPTY|-" "$PID|env|bare|-"
}

@test "secrets are masked unless they are asked for" {
	start "$FIXTURES/states" environment PGPASSWORD=a AWS_SECRET_ACCESS_KEY=b GITHUB_TOKEN=c MYSQL_PWD=d \
		URL=redis://:e@host/0 OPTS='-Xmx1g -Ddb.password=f -ea' PWD=/ SSH_AUTH_SOCK=/s KEYMAP=us
	run -0 pi-info -H -o value env "$PID"
	assert_rows '***' '***' '***' '***' 'redis://:***@host/0' '-Xmx1g -Ddb.password=*** -ea' / /s us
	run -1 pi-info env -w value=a "$PID"
	assert_equal "$(pi-info -H -o value --reveal -n4 env "$PID" | xargs)" "a b c d"
}

@test "auxv agrees with the loader, with its strings, 32-bit too" {
	for fixture in process ${BITS_32:+process-32}; do
		spawn env LD_SHOW_AUXV=1 "$FIXTURES/$fixture" rest >"$fixture.shown"
		eventually grep -q '^0x' "$fixture.shown"
		for key in AT_PAGESZ AT_ENTRY AT_PHNUM AT_RANDOM AT_EXECFN AT_PLATFORM AT_EUID; do
			assert_equal "$(value_of auxv $key)" "$(awk "/^$key:/ { print \$2 }" "$fixture.shown")"
		done
	done
	assert_equal "$(value_of auxv AT_PLATFORM)" "${HOSTTYPE/x86_64/i686}"
}

@test "which signals it ignores, blocks, catches and has pending, and each thread's" {
	start "$FIXTURES/states" signals
	eventually is_in_state "$PID" S
	# glibc keeps two signals to itself, and leaves them ignored in what it spawns.
	assert_regex "$(value_of signals ignored)" '^SIGHUP( SIG3[23])* SIGRTMIN\+2$'
	assert_equal "$(value_of signals pending) $(value_of signals blocked)" "SIGUSR2 SIGUSR2"
	assert_regex "$(value_of signals caught)" '^SIGTERM( SIG3[23])*$'
	run -0 pi-info -H -T -o tid,key,value -w tid!=- signals "$PID"
	assert_rows "$PID|pending|-" "$PID|blocked|SIGUSR2" "$READY|pending|SIGWINCH" "$READY|blocked|SIGUSR2 SIGWINCH"
}

@test "limits agree with prlimit" {
	start prlimit --nofile=77:99 --cpu=1000:unlimited "$FIXTURES/process" rest
	assert_equal "$(pi-info -H -o key,value limits "$PID" | sort)" \
		"$(prlimit -p "$PID" --noheadings --raw -o RESOURCE,SOFT,HARD |
			awk '{ print tolower($1) "_soft\t" $2; print tolower($1) "_hard\t" $3 }' | sort)"
	run -0 pi-info limits -w key=nofile_soft -w 'value<100' "$PID"
}

@test "namespaces agree with their links" {
	start "$FIXTURES/process" rest
	for kind in mnt net pid user uts; do
		assert_equal "$kind:[$(value_of ns $kind)]" "$(readlink "/proc/$PID/ns/$kind")"
	done
}

@test "capabilities agree with capsh" {
	start setpriv --no-new-privs "$FIXTURES/process" rest
	for pair in bounding:CapBnd effective:CapEff; do
		assert_equal "$(value_of caps "${pair%:*}" | tr ' ' , | sed 's/^-$//')" \
			"$(capsh --decode="$(awk "/^${pair#*:}/ { print \$2 }" "/proc/$PID/status")" | cut -d= -f2)"
	done
	assert_equal "$(value_of caps no_new_privs)" 1
}

@test "with no section it gives all" {
	start "$FIXTURES/process" rest
	assert_equal "$(pi-info -H -o section <<<"$PID" | uniq | xargs)" "env auxv signals limits ns caps"
	run -2 pi-info nonsense "$PID"
}

@test "a section that may not be read costs no other" {
	require_root
	start "$FIXTURES/process" rest
	run -3 --separate-stderr as_nobody pi-info -H -o section "$PID"
	assert_equal "$(uniq <<<"$output" | xargs)" "signals limits caps"
	assert_regex "$stderr" CAP_SYS_PTRACE
}

@test "a version stays a text in JSON, and a token in a URL is masked" {
	start "$FIXTURES/states" environment A=1.10 B=007 C=12 DBPASS=x D=https://t0ken@host/x E=ssh://git@host
	assert_equal "$(pi-info --json env "$PID" | jq -sc 'map(.value)')" \
		'["1.10","007",12,"***","https://***@host/x","ssh://git@host"]'
}
