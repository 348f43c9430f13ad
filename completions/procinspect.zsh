#compdef procinspect -P pi-*
# zsh completion for procinspect and its applets. The program itself says what fits.

local -a answer offers
answer=("${(@f)$(${~words[1]} --complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")

case $answer[1] in
words)
	offers=("${(@)${(@)answer[2,-1]//:/\\:}/$'\t'/:}")
	_describe value offers
	;;
files)
	compset -P '(--*|[a-z]*)='
	_files
	;;
directories)
	compset -P '(--*|[a-z]*)='
	_files -/
	;;
command)
	local -i dashes=$words[(i)--]
	shift dashes words
	((CURRENT -= dashes))
	_normal
	;;
esac
