#compdef trace-cmd
# zsh completion for trace-cmd. "trace-cmd complete" knows the commands and their options.

_trace-cmd() {
	local tool=$words[1] file=${words[(r)*.dat]:-trace.dat}
	local -a typed=("${(@)words[2,CURRENT]}") answer

	if [[ $typed[-1] == --*=* ]]; then
		typed[-1]=("${typed[-1]%%=*}" "${typed[-1]#*=}")
		compset -P 1 '*='
	fi
	answer=(${(f)"$($tool complete "${typed[@]}" 2>/dev/null)"})
	# In a list, the last item is completed.
	[[ $answer[1] == (FILE|DIR|COMMAND) ]] || compset -P '*,'
	case $answer[1] in
	FILE) _files ;;
	DIR) _files -/ ;;
	COMMAND) _command_names -e ;;
	TRACER) compadd -- $($tool list -t 2>/dev/null) ;;
	EVENT) compadd -- $($tool list -e 2>/dev/null | sed 'p; s/:/\n/') ;;
	TRACE_EVENT) compadd -- $($tool report -E -i $file 2>/dev/null | sed 's/:/\n/') ;;
	*) compadd -- $answer[2,-1] ;;
	esac
}

if [[ $funcstack[1] == _trace-cmd ]]; then
	_trace-cmd "$@"
else
	compdef _trace-cmd trace-cmd
fi
