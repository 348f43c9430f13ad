# A terminal of 80 by 16 for the live views, which is tmux's.

term() {
	tmux -u -S socket "$@" 8>&-
}

open_terminal() {
	# dash has job control, and leaves the terminal's modes as a job left them.
	term -f /dev/null new-session -d -x 80 -y 16 "PS1='ready> ' exec dash -i" 3>&-
	STARTED+=("$(term display -p '#{pid}')")
	TTY=$(term display -p '#{pane_tty}')
	eventually shows '^ready>'
	MODES=$(stty -g <"$TTY")
}

shows() {
	term capture-pane -p | grep -Ec -- "$1"
}

has_shown() {
	term capture-pane -p -S - | grep -Ec -- "$1"
}

type_in() {
	term send-keys -l "$1"
	term send-keys Enter
}

assert_restored() {
	assert_equal "$(stty -g <"$TTY")" "$MODES"
	assert_equal "$(term display -p '#{scroll_region_upper} #{scroll_region_lower} #{wrap_flag} #{cursor_flag}')" \
		"0 $(($(term display -p '#{pane_height}') - 1)) 1 1"
	run -1 shows 'q quit'
}
