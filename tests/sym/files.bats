# pi-sym: finding the right file, and surviving the wrong one.

load ../helpers
load programs
load oracle

# Builds "program", and "other", whose function at the address of work has another name.
build_two() {
	build program "$@"
	build other -Dwork=play "$@"
	WORK=$(location_of program work)
	WORK=${WORK/@+/+}
	assert_equal "$(address_of other play)" "$(address_of program work)"
}

# ask_as_row COLUMNS LOCATION [FLAG...]: in a row of process $PID.
ask_as_row() {
	rows 'pid|loc' "$PID|$2" | ask "$1" "${@:3}"
}

without_map_files() {
	setpriv --bounding-set=-sys_admin,-checkpoint_restore "$@"
}

@test "a replaced program is named through its process, and not by its path" {
	for id in sha1 none; do
		build_two "-Wl,--build-id=$id"
		start ./program wait
		mv other program
		assert_equal "$(ask_as_row sym,why "$WORK")" 'work|-'
		assert_equal "$(rows "$PID|$WORK" | ask sym)" work
		kill "$PID"
		finish "$PID"
		[[ $id == none ]] || assert_equal "$(ask_as_row sym,why "$WORK")" '-|another build id'
	done
}

@test "a file with no build id is not used for a row that is older than it" {
	build_two -Wl,--build-id=none
	run -0 ask sym,why < <(rows 'time|loc' "$((EPOCHSECONDS - 600))|$WORK" "$((EPOCHSECONDS + 1))|$WORK")
	assert_output $'-|file newer than the row\nwork|-'
}

@test "a container's file and debug file are found, and never the host's namesake" {
	require_namespaces
	for id in sha1 none; do
		build_two "-Wl,--build-id=$id"
		rm -rf inside app
		mkdir inside app
		split_off_debug program
		objcopy --add-gnu-debuglink=program.debug program
		mv program program.debug inside
		mv other app/program
		start unshare -m sh -c 'mount --bind inside app && exec setpriv --bounding-set=-all app/program wait'
		rows 'pid|loc' "$PID|${WORK/program/app/program}" >sample
		run -0 without_map_files pi-sym -H -o sym,file <sample
		assert_rows "work|$SOURCES/program.c"
		assert_equal "$(without_map_files pi-sym -H -o field -p "$PID" "${READY% *}")" stats.hits
	done
}

@test "a process in a chroot is named" {
	require_root
	mkdir jail
	build jail/program -static
	start chroot jail /program wait
	assert_equal "$(ask sym,object -p "$PID" "${READY% *}")" "stats|$PWD/jail/program"
}

@test "--root is where paths start, and no link leads out of it" {
	build_two -Wl,--build-id=none
	mkdir -p "image$PWD"
	mv program "image$PWD"
	mv other program
	assert_equal "$(ask sym --root image "$WORK")" work
	ln -sf "$PWD/program" "image$PWD/program"
	assert_equal "$(ask sym,why --root image "$WORK")" '-|file not found'
	run -3 pi-sym --root nowhere "$WORK"
	assert_output --partial 'cannot use --root nowhere'
}

@test "a build id finds its file in --debug-dir, under --root and in perf's cache" {
	build_two
	mkdir flat
	cp program "$(id_path objects program)"
	cp program flat
	objcopy --only-keep-debug program "$(id_path debug program).debug"
	objcopy --only-keep-debug program "$(id_path image/usr/lib/debug program).debug"
	install -D program "$(id_path home/.debug program)/elf"
	cp other "$(id_path misfiled program)"
	mv other program
	for place in --debug-dir={objects,flat,debug} --root=image; do
		assert_equal "$(ask sym,file "$place" "$WORK")" "work|$SOURCES/program.c"
	done
	assert_equal "$(HOME=$PWD/home ask sym "$WORK")" work
	assert_equal "$(ask sym --debug-dir misfiled "$WORK")" -
	assert_equal "$(ask insn,why --debug-dir debug "$WORK")" '-|no code to read'
	assert_equal "$(ask sym,why --debug-dir debug "${WORK/+0x/:0x}")" '-|a file offset needs the object itself'
}

@test "a debuglink is followed, unless it is stale" {
	for id in sha1 none; do
		build_two "-Wl,--build-id=$id"
		split_off_debug program
		split_off_debug other
		objcopy --add-gnu-debuglink=program.debug program
		assert_equal "$(ask sym,file "$WORK")" "work|$SOURCES/program.c"
		mkdir -p .debug
		mv program.debug .debug
		mv other.debug program.debug
		assert_equal "$(ask sym "$WORK")" work
		rm -r .debug
		assert_equal "$(ask sym,file,why "$WORK")" "[program+${WORK##*+}]|-|stripped"
	done
}

@test "a debug file still fits an object whose base has been moved" {
	build before -no-pie -Wl,--build-id=0x1234abcd
	build program -no-pie -Wl,--build-id=0x1234abcd,-Ttext-segment=0x10000000
	main=$(location_of program main)
	objcopy --only-keep-debug before "$(id_path debug program).debug"
	strip program
	assert_equal "$(ask sym,line --debug-dir debug "$main")" "main|$(line_of program.c 'main begins')"
}

@test "MiniDebugInfo is merged with .dynsym" {
	build program -Wl,--export-dynamic-symbol=digest
	places=("$(location_of program work)" "$(location_of program digest)")
	split_off_debug program
	objcopy -S --keep-symbol=work program.debug mini
	xz mini
	objcopy --add-section .gnu_debugdata=mini.xz program
	rm program.debug
	assert_equal "$(ask sym "${places[@]}")" $'work\ndigest'
}

# bats test_tags=extra
@test "--debuginfod fetches from a server, and nothing is fetched without it" {
	build_two
	mkdir served
	split_off_debug program
	mv program program.debug served
	# It listens on every interface, so it gets a network that has only loopback.
	unshare --map-root-user --net true || skip "needs a network namespace"
	start unshare --map-root-user --net sh -c 'ip link set lo up && echo && exec sleep infinity'
	in_network=(nsenter --target "$PID" --user --net --preserve-credentials)
	spawn "${in_network[@]}" debuginfod -d :memory: -p 8002 -F served &>log
	export DEBUGINFOD_URLS=http://127.0.0.1:8002 DEBUGINFOD_CACHE_PATH=$PWD/cache
	is_served() {
		rm -rf cache
		[[ $("${in_network[@]}" pi-sym -q -o sym,file,why --asm --debuginfod "$WORK") == \
			"$(rows "work|$SOURCES/program.c|-")" ]]
	}
	eventually is_served
	rm -rf cache
	assert_equal "$("${in_network[@]}" pi-sym -o why "$WORK")" 'file not found'
	[[ ! -e cache ]]
	kill -KILL "$PID"
	finish "$PID"
	run -0 "${in_network[@]}" pi-sym --debuginfod "$WORK" "$WORK"
	assert_output --partial 'cannot fetch from DEBUGINFOD_URLS'
	DEBUGINFOD_URLS='' run -3 pi-sym --debuginfod "$WORK"
	assert_output --partial 'DEBUGINFOD_URLS names none'
}

# bats test_tags=extra
@test "a server that never answers does not hold up a coprocess that did not ask for it" {
	build program
	split_off_debug program
	start node -e 'const s = net.createServer(() => fs.writeFileSync("called", "")).listen(0, "127.0.0.1",
		() => console.log("" + s.address().port))'
	DEBUGINFOD_URLS=http://127.0.0.1:$READY converse -l -o line,why -e program
	assert_answer "$(address_of program.debug main)" '-|stripped'
	assert_answer nonsense '-|bad input'
	[[ ! -e called ]]
}

@test "a file that is rewritten while in use is read afresh" {
	build_two
	cp program original
	converse -o sym,file,why
	assert_answer "$WORK" "work|$SOURCES/program.c|-"
	truncate -s 5000 program
	assert_answer "$WORK" '-|-|damaged file'
	cp other program
	assert_answer "$WORK" '-|-|another build id'
	cp original program
	assert_answer "$WORK" "work|$SOURCES/program.c|-"
}

@test "whatever is in a file's place gives a reason" {
	build program
	gcc -c -x assembler -o bare.o /dev/null
	mkfifo fifo
	head -c 3000 program >truncated
	echo text >text
	: >empty
	while IFS='|' read -r file why; do
		assert_equal "$(ask sym,line,why "$file+$(address_of program work)")" "-|-|$why"
	done <<-END
		$PWD/fifo|not a regular file
		/dev/zero|not a regular file
		$PWD|not a regular file
		$PWD/missing|file not found
		$PWD/text|not an ELF file
		$PWD/empty|not an ELF file
		$PWD/truncated|damaged file
		$PWD/bare.o|not a program or library
	END
	assert_equal "$(ask why -e program ffffff)" 'outside the object'
}

@test "a file that may not be read gives a reason" {
	require_ordinary_user
	build_two
	chmod 0 program
	assert_equal "$(ask sym,why "$WORK")" '-|permission denied'
}

@test "malformed files give a row for each row" {
	build gcc4 -gdwarf-4
	build packed -gz
	COMPILER=clang build clang5 -gdwarf-5
	for file in gcc4 packed clang5; do
		{
			random_addresses "$file" 30
			printf '0x%x\n' $(($(address_of "$file" table) + 17)) 0x1030
		} >addresses
		size=$(stat -c %s "$file")
		headers=$(readelf -h "$file" | awk '/Start of section headers/ { print $5 }')
		dwarf=0x$(readelf -SW "$file" | sed -nE 's/.* \.debug_info +[A-Z]+ +\w+ (\w+) .*/\1/p')
		for seed in {1..40}; do
			"$FIXTURES/corrupt" "$file" "$seed" 0 2000 >"bad-$file-start-$seed"
			"$FIXTURES/corrupt" "$file" "$seed" "$dwarf" $((headers - dwarf)) >"bad-$file-dwarf-$seed"
			"$FIXTURES/corrupt" "$file" "$seed" "$headers" $((size - headers)) >"bad-$file-end-$seed"
			head -c $((size * seed / 41)) "$file" >"bad-$file-cut-$seed"
		done
		printf '%s\n' "$PWD/bad-$file"-* | join -j 2 -t + -o 1.1,2.1 - addresses
	done >locations
	ask sym,line,inlined,field,insn,why <locations >answers
	assert_equal "$(wc -l <answers)" $((3 * 40 * 4 * 32))
	run -1 grep '^-|.*|-$' answers
	grep -q '|damaged debug information$' answers
}

@test "more objects than it keeps open are all named, and again" {
	build program
	work=$(address_of program work)
	mkdir many
	perl -e 'link "program", "many/$_" or die for 1 .. 1200'
	printf "%s+$work\n" "$PWD"/many/* "$PWD"/many/* >locations
	assert_equal "$(ulimit -n 512 && ask sym <locations | uniq -c | xargs)" '2400 work'
}

@test "rows that cycle over many small objects open each of them once" {
	build program
	work=$(address_of program work)
	mkdir many
	perl -e 'link "program", "many/$_" or die for 1 .. 600'
	for _ in 1 2 3; do printf "%s+$work\n" "$PWD"/many/*; done >locations
	(($(ulimit -Hn) >= 4096)) || skip "needs a hard limit of 4096 descriptors"
	(ulimit -Sn 1024 && strace -o calls -e trace=openat pi-sym -H -o sym <locations >names)
	assert_equal "$(uniq -c names | xargs)" '1800 work'
	assert_equal "$(grep -c /many/ calls)" 600
}
