# bash completion for procinspect and its applets. The program itself says what fits.

_procinspect() {
	local line=${COMP_LINE:0:COMP_POINT} words kind word at quote
	read -ra words <<<"$line"
	[[ $line == *[[:space:]] ]] && words+=('')
	# A test of -w is often begun with a quote.
	[[ ${words[-1]} == [\'\"]* ]] && quote=1 words[-1]=${words[-1]:1}
	COMPREPLY=()
	{
		read -r kind
		while IFS=$'\t' read -r word _; do COMPREPLY+=("$word"); done
	} < <("${words[0]/#\~/$HOME}" --complete "${words[@]:1}" 2>/dev/null)

	case $kind in
	words)
		# bash replaces only what follows the last "=" or ":", unless that is in quotes.
		word=${words[-1]}
		[[ $quote ]] || COMPREPLY=("${COMPREPLY[@]#"${word%"${word##*[=:]}"}"}")
		;;
	files) compopt -o default ;;
	directories) compopt -o dirnames ;;
	command)
		for ((at = 1; at < COMP_CWORD; at++)); do
			[[ ${COMP_WORDS[at - 1]} == -- ]] && break
		done
		if declare -F _command_offset >/dev/null; then
			_command_offset "$at"
		else
			compopt -o default
		fi
		;;
	esac
}

# shellcheck disable=SC2046 # a word for each applet
complete -F _procinspect procinspect $(procinspect --list 2>/dev/null)
