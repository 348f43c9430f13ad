# What the program offers for a word, and what each shell makes of that.

load ../helpers

# offers WORD...: sets output to the answer, without meanings and on one line.
offers() {
	run -0 procinspect --complete "$@"
	output=$(cut -f1 <<<"$output" | xargs)
}

@test "every flag in the help and every column is offered" {
	for applet in $(procinspect --list); do
		assert_equal "$("$applet" --complete -- | tail -n +2 | cut -f1)" \
			"$("$applet" --help | sed -nE 's/^  (-., |    )(--[a-z0-9-]+).*/\2/p')"
		"$applet" --help >help
		grep -q -- '-o, --columns' help || continue
		assert_equal "$(comm -23 <("$applet" -H -o help | cut -f1 | sort -u) \
			<("$applet" --complete -o '' | cut -f1 | sort -u))" ''
	done
}

@test "an argument is completed by its kind" {
	offers ps -o pid,+ppi
	assert_output 'words pid,+ppid'
	offers ps -Hoppi
	assert_output 'words -Hoppid'
	offers ps --sort=-cpu_t
	assert_output 'words --sort=-cpu_time'
	offers ps -u root,roo
	assert_output 'words root,root'
	offers ibs --source p
	assert_output 'words pebs'
	offers watch -e exec,r
	assert_output 'words exec,rename'
	offers stat -e task-c
	assert_output 'words task-clock'
	offers info au
	assert_output 'words auxv'
	offers rows ''
	assert_output files
	offers rows -s -rss_d
	assert_output 'words -rss_delta'
	offers export prom
	assert_output 'words prometheus'
	offers export gmon ''
	assert_output files
	offers top --distinct ppi
	assert_output 'words ppid'
	offers top data_s
	assert_output 'words data_sym'
	offers sym -e ''
	assert_output files
	offers sym --root ''
	assert_output directories
	offers alloc -e p
	assert_output 'words peak'
	offers prof -F ''
	assert_output words
	offers prof -d 1 -- gi
	assert_output command
	offers --ins
	assert_output 'words --install'
}

@test "a test of -w is completed with the values of its column, or with paths" {
	offers ps -w state=
	assert_output 'words state=R state=S state=D state=T state=t state=Z state=I state=X state=P'
	offers fd -w state!=LI
	assert_output 'words state!=LISTEN'
	offers fd --where=type=pi
	assert_output 'words --where=type=pipe --where=type=pidfd'
	offers top -w state=L
	assert_output 'words state=LISTEN state=LAST_ACK'
	offers watch -w status=SIGSE
	assert_output 'words status=SIGSEGV'
	offers watch -w action=ren
	assert_output 'words action=rename'
	offers ps -w user=roo
	assert_output 'words user=root'
	offers fd -w name=/v
	assert_output files
	offers ps -w cwd=
	assert_output directories
	offers ps --cgroup /sys/
	assert_output files
	offers fd /v
	assert_output files
	offers fd $$
	assert_output --regexp "^words $$"
}

@test "earlier flags decide which columns there are" {
	offers stat -o avail
	assert_output words
	offers stat --list -o avail
	assert_output 'words available'
	offers ps -i 1 -s -cpu_p
	assert_output 'words -cpu_percent'
}

@test "a process's name is offered only if it is safe to type" {
	require_own_pids
	cp "$FIXTURES/process" 'odd;name' && cp "$FIXTURES/process" odd-name
	start './odd;name' threads 1
	start ./odd-name threads 1
	offers ps --name odd
	assert_output 'words odd-name'
}

# Whether the prompt is followed by this.
prompt_shows() {
	tmux -S socket capture-pane -p | grep -qxF -- "> $1"
}

# completes TYPED EXPECTED
completes() {
	tmux -S socket send-keys -l -- "$1"
	tmux -S socket send-keys Tab
	eventually prompt_shows "$2" || fail "$(tmux -S socket capture-pane -p)"
	tmux -S socket send-keys C-u
	eventually eval 'tmux -S socket capture-pane -p | grep -qx ">"'
}

try_shell() {
	require_own_pids
	mkdir directory && touch some-file
	start "$FIXTURES/process" threads 1
	spawn tmux -S socket -f /dev/null -D
	eventually test -S socket
	tmux -S socket new-session -d -x 100 -y 20 "$1"
	eventually eval 'tmux -S socket capture-pane -p | grep -qx ">"'
	completes 'procinspect doc' 'procinspect doctor'
	completes 'procinspect maps --tot' 'procinspect maps --total'
	completes 'pi-ps -o pid,ppi' 'pi-ps -o pid,ppid'
	completes 'pi-ibs --source=pe' 'pi-ibs --source=pebs'
	completes 'pi-stat -e task-c' 'pi-stat -e task-clock'
	completes 'pi-sym -e some-' 'pi-sym -e some-file'
	completes 'pi-fd -w state=LIS' 'pi-fd -w state=LISTEN'
	completes 'pi-fd -w name=some-' 'pi-fd -w name=some-file'
	completes 'pi-fd some-' 'pi-fd some-file'
	completes "pi-fd -w 'state=LIS" "pi-fd -w 'state=LISTEN'"
	completes 'pi-sym --root dire' 'pi-sym --root directory/'
	completes 'pi-prof -- procinspect doc' 'pi-prof -- procinspect doctor'
	# Only a pid is followed by a space.
	tmux -S socket send-keys -l "pi-maps -p 1,$PID"
	tmux -S socket send-keys Tab x
	eventually prompt_shows "pi-maps -p 1,$PID x"
	tmux -S socket kill-server
}

@test "bash completes" {
	cat >rc <<-END
		PS1='> '
		source /usr/share/bash-completion/bash_completion
		source "$STAGE/completions/procinspect.bash"
	END
	try_shell 'bash --noprofile --rcfile rc'
}

# bats test_tags=extra
@test "zsh completes" {
	mkdir functions
	cp "$STAGE/completions/procinspect.zsh" functions/_procinspect
	cat >.zshrc <<-END
		PS1='> '
		fpath+=($PWD/functions)
		autoload compinit && compinit -u -D
		bindkey -e
	END
	try_shell "ZDOTDIR=$PWD zsh"
}

# bats test_tags=extra
@test "fish completes" {
	mkdir -p fish/completions data/fish/generated_completions
	for name in procinspect $(procinspect --list); do
		ln -s "$STAGE/completions/procinspect.fish" "fish/completions/$name.fish"
	done
	cat >fish/config.fish <<-END
		function fish_prompt; echo -n '> '; end
		set fish_greeting
		set fish_autosuggestion_enabled 0
	END
	try_shell "XDG_CONFIG_HOME=$PWD XDG_DATA_HOME=$PWD/data fish"
}
