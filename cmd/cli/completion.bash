# bash completion for trace-cmd. "trace-cmd complete" knows the commands and their options.

_trace_cmd() {
	local tool=${COMP_WORDS[0]} words=() word i file=trace.dat IFS=$'\n'

	# bash breaks words at colons, which event names hold.
	for ((i = 1; i <= COMP_CWORD; i++)); do
		if ((i > 1)) && [[ ${COMP_WORDS[i]} == : ||
			(${COMP_WORDS[i - 1]} == : && $COMP_LINE == *:"${COMP_WORDS[i]}"*) ]]; then
			words[-1]+=${COMP_WORDS[i]}
		else
			words+=("${COMP_WORDS[i]}")
		fi
	done
	[[ ${words[-1]} == = ]] && words+=('')
	local typed=${words[-1]} answer=($("$tool" complete "${words[@]}" 2>/dev/null))

	for word in "${COMP_WORDS[@]}"; do
		[[ $word == *.dat && -f $word ]] && file=$word
	done
	case ${answer[0]-} in
	FILE | DIR)
		compopt -o filenames 2>/dev/null
		[[ ${answer[0]} == DIR ]] && word=-d || word=-f
		COMPREPLY=($(compgen $word -- "$typed"))
		return
		;;
	COMMAND) answer=(WORD $(compgen -c -- "$typed")) ;;
	TRACER) answer=(WORD $("$tool" list -t 2>/dev/null | tr ' ' '\n')) ;;
	EVENT) answer=(WORD $("$tool" list -e 2>/dev/null | sed 'p; s/:/\n/')) ;;
	TRACE_EVENT) answer=(WORD $("$tool" report -E -i "$file" 2>/dev/null | sed 's/:/\n/')) ;;
	esac

	# In a list, the last item is completed.
	local earlier=${typed%"${typed##*,}"}

	COMPREPLY=()
	for word in "${answer[@]:1}"; do
		word=$earlier$word
		[[ $word == "$typed"* ]] && COMPREPLY+=("${word#"${typed%"${typed##*:}"}"}")
	done
	return 0
}

complete -F _trace_cmd trace-cmd
