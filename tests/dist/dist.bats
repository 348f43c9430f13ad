# Installing, packaging and the static file. These build the program again, from a tarball.
# shellcheck disable=SC2016 # for inner shells

load ../helpers

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	make -s -C "$SOURCE" dist BUILD="$PWD"
	tar -xf procinspect-*.tar.gz
	TREE=$(echo "$PWD"/procinspect-*/)
	export TREE MAKEFLAGS
	MAKEFLAGS=-j$(nproc)
	# Were git needed, this would show it.
	mkdir no-git && ln -s /bin/false no-git/git
	PATH=$PWD/no-git:$PATH make -s -C "$TREE" setup all static
}

# main_job DIRECTORY: with no environment, from the links in that directory.
main_job() {
	require_perf
	run -0 env -i /bin/bash -o pipefail -c '"$0/pi-ibs" -- "$1" gather 400 2>/dev/null | "$0/pi-sym" |
		"$0/pi-top" data_sym sym -H -n1 -o data_sym' "$1" "$FIXTURES/patterns"
	assert_output hot_table
}

@test "install puts everything in place, and uninstall takes it all away" {
	make -s -C "$TREE" install DESTDIR="$PWD/a root" PREFIX=/opt/pi
	cd "a root/opt/pi"
	for applet in $(bin/procinspect --list); do
		assert [ -x "bin/$applet" ]
		assert [ -s "share/man/man1/$applet.1" ]
		assert [ -s "share/bash-completion/completions/$applet" ]
		assert [ -s "share/fish/vendor_completions.d/$applet.fish" ]
	done
	assert [ -s share/zsh/site-functions/_procinspect ]
	assert [ -s share/man/man1/procinspect.1 ]
	assert [ -s share/man/man7/procinspect.7 ]
	cc -fsyntax-only include/*.h
	cd "$BATS_TEST_TMPDIR"
	make -s -C "$TREE" uninstall DESTDIR="$PWD/a root" PREFIX=/opt/pi
	run -0 find "a root" ! -type d
	assert_output ''
}

@test "the package passes lintian, depends on what it loads, and does the main job" {
	make -s -C "$TREE" deb
	package=$(echo "$TREE"/build/procinspect_*.deb)
	run lintian --allow-root --fail-on error "$package"
	assert_success
	dpkg-deb -x "$package" root
	for library in $(readelf -d root/usr/bin/procinspect | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p'); do
		owner=$(dpkg -S "*/x86_64-linux-gnu/$library" | cut -d: -f1 | sed -n 1p)
		assert_regex "$(dpkg-deb -f "$package" Depends)" "(^| )$owner( |,|$)"
	done
	main_job "$PWD/root/usr/bin"
}

@test "installed from a clone that is then removed, it does the main job" {
	git -C "$TREE" init -q
	git -C "$TREE" add -A
	git -C "$TREE" -c user.name=test -c user.email=test@test.invalid commit -qm sources
	git clone -q "file://$TREE" clone
	make -s -C clone install PREFIX="$PWD/prefix" CFLAGS=-O1
	rm -rf clone
	main_job "$PWD/prefix/bin"
}

@test "the static file works in a root with nothing else but /proc and /sys" {
	require_namespaces
	require_perf
	mkdir root root/proc root/sys
	cp "$TREE/build/static/bin/procinspect" "$FIXTURES/patterns-static" root/
	mount -t proc proc root/proc && mount --rbind /sys root/sys && mount --make-rslave root/sys
	MOUNTED+=("$PWD/root/proc" "$PWD/root/sys")
	inside() { env -i /usr/sbin/chroot root /procinspect "$@"; }

	assert_equal "$(inside ps -H -o pid,user $$)" "$(rows "$$|0")"
	assert_equal "$(inside maps -H -o kind -w kind=stack $$)" stack
	assert_equal "$(inside fd -H -o fd -w fd=0 $$)" 0
	run -2 --separate-stderr inside watch -H -e exit -o status -- /procinspect absent
	assert_output 2
	inside prof -- /patterns-static gather 300 2>/dev/null | inside sym | inside top -H -o sym -n1 sym >hottest
	assert_equal "$(cat hottest)" gather
	inside ibs --source faults -- /patterns-static gather 1 2>/dev/null | inside sym >touched
	grep -qw hot_table touched
	inside ibs -- /patterns-static gather 400 2>/dev/null | inside sym --fields >accesses
	assert_equal "$(inside top -H -n1 -o data_sym,field data_sym field <accesses)" "$(rows 'hot_table|hot_table[]')"
	assert_equal "$(inside doctor -H -o available -w source=proc)" 1
	assert_equal "$(root/procinspect ps -H -o user,group $$)" "$(rows 'root|root')"
}

@test "the static file names heap data by its type, and who allocated it" {
	require_perf
	PATH=$TREE/build/static/bin:$PATH
	cat >list.c <<-'END'
		#include <stdlib.h>
		struct node { struct node *next; long cold[15]; };
		__attribute__((noinline)) static struct node *grow(struct node *next) {
			struct node *node = malloc(sizeof(*node)); node->next = next; return node;
		}
		int main(void) {
			struct node *head = 0; long sum = 0;
			for (int i = 0; i < 400000; i++) head = grow(head);
			for (int i = 0; i < 100; i++) for (struct node *at = head; at; at = at->next) sum++;
			return sum != 40000000;
		}
	END
	cc -O1 -g -o list list.c
	assert_equal "$(pi-ibs -q -- ./list | pi-sym --fields | pi-top -H -n1 -o field field)" node.next
	assert_equal "$(pi-alloc -q -- ./list | pi-sym | pi-top -H -n1 -o sym sym)" grow
}

@test "the static file says what it lacks" {
	static=$TREE/build/static/bin
	run -3 "$static/pi-sym" --debuginfod </dev/null
	assert_output --partial 'this static build cannot load a library'
	run -3 "$static/pi-script" "$FIXTURES/plugin" /dev/null
	assert_output --partial 'this static build cannot load a library'
}

@test "a static file that was built without setup says that it cannot decode" {
	[[ $(cc -print-file-name=libZydis.a) != /* ]] || skip "this machine has a libZydis.a"
	make -s -C "$TREE" static BUILD="$PWD/bare" CFLAGS=-O0
	static=$PWD/bare/static/bin
	for command in 'ibs --source timer -- true' "mem -p $$ 0 --disasm" 'sym --asm'; do
		# shellcheck disable=SC2086 # words
		run ! "$static/procinspect" $command </dev/null
		assert_output --partial 'this build has no instruction decoder'
	done
}
