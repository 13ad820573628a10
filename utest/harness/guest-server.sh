#!/bin/bash
# The guest's half of guest.py: serves one request a line, and answers "@done STATUS".
# It keeps to shell built-ins where it can, as starting a program under emulation is slow.
export ROOT=$1 SHARE=$PWD T=/sys/kernel/tracing PATH=/tmp/bin:$PATH
shopt -s nullglob

wait_for() {
	local deadline=$((SECONDS + 120))
	until "$@"; do
		((SECONDS < deadline)) || { echo "wait_for: gave up on: $*" >&2; return 1; }
		sleep 0.1
	done
}
export -f wait_for

end_leftovers() {
	local process
	for process in /proc/[0-9]*; do
		[[ $process/exe -ef $process/exe && ! ${own[$process]} ]] && kill -9 "${process#/proc/}"
	done 2>/dev/null
}

# Print what a reset cannot put back; any difference from boot calls for a new guest.
fingerprint() {
	local file line
	for file in "$T"/{dynamic_events,trace_options,set_ftrace_filter,set_event}; do
		while read -r line; do echo "$line"; done <"$file"
	done
	echo "$T"/instances/*
}

put_back() {
	local now
	[[ -e $T/$1 ]] || return 0
	read -r now <"$T/$1"
	[[ $now == "$2" || $now == *"[$2]"* ]] || echo "$2" >"$T/$1"
}

remove_triggers() {
	local file trigger
	for file in $(grep -ls '^[^#]' "$T"/events/*/*/trigger); do
		tac "$file" | while read -r trigger; do
			trigger=${trigger% \[*\]}
			echo "!${trigger/:unlimited/}" >>"$file"
		done
	done
}

# What is still busy stays until the next reset.
remove_cgroups() {
	local source folder type rest
	while read -r source folder type rest; do
		[[ $type == cgroup2 ]] && find "$folder" -mindepth 1 -depth -type d -exec rmdir {} + &&
			umount -n "$folder"
	done <<<"$(</proc/mounts)"
}

# The newest is listed first, and so before those that it needs.
unload_modules() {
	local module rest loaded=()
	while read -r module rest; do
		[[ ${own[module $module]} ]] || loaded+=("$module")
	done </proc/modules
	((!${#loaded[@]})) || rmmod "${loaded[@]}"
}

reset() {
	local file option instance
	end_leftovers
	cd /tmp && remove_cgroups
	rm -rf /tmp/work /run/trace* && mkdir /tmp/work
	for instance in "$T"/instances/*; do [[ ${own[$instance]} ]] || rmdir "$instance"; done
	put_back current_tracer nop
	: >"$T/set_event"
	: >"$T/dynamic_events" || { remove_triggers; remove_triggers; : >"$T/dynamic_events"; }
	# A pid filter can read as empty and still be in force.
	for file in set_{event,ftrace}_{,notrace_}pid; do : >"$T/$file"; done
	for file in set_ftrace_{filter,notrace} set_graph_{function,notrace}; do
		read -r option <"$T/$file" && [[ $option != '#'* ]] && : >"$T/$file"
	done
	for option in $(<"$T/trace_options"); do
		[[ $boot_options == *" $option "* ]] && continue
		[[ $option == no* ]] && option=${option#no} || option=no$option
		echo "$option" >"$T/trace_options"
	done
	put_back trace_clock local
	put_back buffer_subbuf_size_kb 4
	put_back buffer_size_kb "$buffer_size_kb"
	put_back buffer_percent 50
	put_back max_graph_depth 0
	put_back stack_max_size 0
	put_back tracing_thresh 0
	put_back tracing_cpumask "$cpumask"
	put_back tracing_on 1
	unload_modules
	: >"$T/trace"
	[[ $(fingerprint) == "$boot_fingerprint" ]]
} 2>/dev/null

# Output goes by way of RAM: the host sees nothing of a file that a background process holds open.
run() {
	local log=/tmp/logs/${1##*/} status
	cd /tmp/work && bash -e "$1" >"$log.out" 2>"$log.err" </dev/null
	status=$?
	cp "$log.out" "$log.err" "$SHARE"
	return $status
}

cp -r "$SHARE/bin" /tmp/bin && mkdir /tmp/work /tmp/logs
# The buffer is tiny until first used; expand it now, so that every test starts alike.
echo 1408 >"$T/buffer_size_kb"
# A kernel that finds its clock unstable at boot picks another.
put_back trace_clock local
read -r buffer_size_kb <"$T/buffer_size_kb"
read -r cpumask <"$T/tracing_cpumask"
boot_options=" $(tr '\n' ' ' <"$T/trace_options")"
boot_fingerprint=$(fingerprint)
declare -A own
for path in /proc/[0-9]* "$T"/instances/*; do own[$path]=1; done
while read -r module _; do own[module $module]=1; done </proc/modules

echo "@done 0"
while read -r request job; do
	case $request in
	run) run "$job" ;;
	reset) reset ;;
	crash) echo c >/proc/sysrq-trigger ;;
	esac
	echo "@done $?"
done
