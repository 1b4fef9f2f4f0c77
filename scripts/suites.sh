# shellcheck shell=bash
# `./dev test`: builds, runs each tests/NAME/run, and adds up their closing lines.

: "${root:?}" "${build:?}"

# Of those that overlap, the longest come first.
ALL_SUITES=(lint tsan asan behaviour soft cm tools abi unit manual model stock consumers wire debug
	fabric sockets stress kernel fuzz)
# These run only when they are named, or as part of a group.
NAMED_SUITES=(conda coverage cross device package storage valgrind)
QUICK_SUITES=(abi unit behaviour cm)
SANITIZED_SUITES=(unit behaviour cm)
# These keep every processor busy, and run alone. The rest mostly wait or use one, and overlap.
PARALLEL_SUITES=(conda cross device package lint model stock consumers wire debug fabric sockets
	storage stress kernel fuzz coverage valgrind)
# These have no timing to disturb, so in a full run they take the time that others leave idle.
SPARE_TIME_SUITES=(lint cross)
SUITE_TIMEOUT=900
CLOSING='^([0-9]+) passed, ([0-9]+) failed, ([0-9]+) skipped$'

# Groups in packages.sh, beyond those that every suite needs.
declare -A SUITE_NEEDS=(
	[cross]=cross [lint]="lint model mpi" [abi]=abi [tools]="stock asan tsan valgrind"
	[stock]="stock perftest"
	[kernel]="guest stock perftest" [model]="stock model ucx" [asan]=asan [tsan]=tsan
	[consumers]="mpi ucx programs abi source" [conda]=programs [manual]=manual
	[package]="install manual deb rpm distro guest boot" [fuzz]=fuzz
	[wire]="hosts stock perftest guest mpi ucx programs tshark"
	[debug]="hosts stock perftest mpi tshark top"
	[fabric]="hosts graphviz"
	[sockets]="hosts stock strace"
	[stress]=hosts
	[valgrind]="hosts valgrind"
	[coverage]="hosts guest stock perftest model ucx mpi tshark strace gcov"
	[storage]="hosts guest boot"
)
declare -A SANITIZERS=([asan]="address,undefined" [tsan]=thread)
declare -A build_status=()

passed=0 failed=0 skipped=0
failures=()
queue=() # four words for each suite: the arguments of `execute`
spare=() # the same, for those that run in spare time
spare_pids=()

count_failure() {
	echo "FAIL $1: $2"
	failed=$((failed + 1))
	failures+=("$1")
}

# build_once DIR SANITIZERS [CMAKE_OPTION]: a broken build is one failure, however many suites need it.
build_once() {
	local key="$1 ${targets[*]}"
	if [ -z "${build_status[$key]:-}" ]; then
		build_status[$key]=good
		compile "$1" -DVERBENA_TESTS=ON -DVERBENA_WERROR=ON -DVERBENA_SANITIZE="$2" "${@:3}" || {
			build_status[$key]=broken
			count_failure build "$1 does not build, so its suites cannot run"
		}
	fi
	[ "${build_status[$key]}" = good ]
}

# execute LABEL SUITE BUILD_DIR FILTER: leaves the output in SUITE.log, and the status beside it.
execute() {
	local log=$3/$2.log status=0 start=$SECONDS limit=$SUITE_TIMEOUT

	[[ $2:$4 != fuzz:long* ]] || limit=0 # each target has a limit of its own
	set -o pipefail
	echo "== $1"
	# Only the total may stand alone on a line, so a suite's own count gets a remark.
	timeout --foreground --kill-after=10 "$limit" \
		"$root/tests/$2/run" "$3" ${4:+"$4"} </dev/null 2>&1 |
		tee "$log" | sed -uE "/$CLOSING/d" || status=$?
	echo "$status" >"$3/$2.status"
	if [[ $(tail -n 1 "$log") =~ $CLOSING ]]; then
		echo "   ${BASH_REMATCH[0]} in $((SECONDS - start)) s"
	fi
}

# tally LABEL SUITE BUILD_DIR: counts what `execute` left.
tally() {
	local status=unknown

	[ ! -e "$3/$2.status" ] || status=$(<"$3/$2.status")
	if [[ $status == unknown || ! $(tail -n 1 "$3/$2.log") =~ $CLOSING ]]; then
		count_failure "$1" "ended with status $status and no closing line"
		return
	fi
	passed=$((passed + BASH_REMATCH[1]))
	failed=$((failed + BASH_REMATCH[2]))
	skipped=$((skipped + BASH_REMATCH[3]))
	if [ "${BASH_REMATCH[2]}" != 0 ]; then
		failures+=("$1")
	elif [ "$status" != 0 ] || [ "${BASH_REMATCH[1]}" = 0 ]; then
		count_failure "$1" "ended with status $status after ${BASH_REMATCH[1]} passes"
	fi
}

# Runs the queued suites side by side. Each one's output is shown whole, when it ends.
run_queue() {
	local next

	if [ ${#queue[@]} = 4 ]; then
		execute "${queue[@]}"
	elif [ ${#queue[@]} != 0 ]; then
		# shellcheck disable=SC2016
		printf '%s\0' "${queue[@]}" | (
			export -f execute
			export root SUITE_TIMEOUT CLOSING
			xargs -0 -n 4 -P "$(nproc)" bash -c 'printf "%s\n" "$(execute "$@")"' suite
		) || true # a suite that did not end leaves no status
	fi
	for ((next = 0; next < ${#queue[@]}; next += 4)); do tally "${queue[@]:next:3}"; done
	queue=()
}

# run_suite LABEL SUITE BUILD_DIR FILTER
run_suite() {
	local alone=
	[[ " ${PARALLEL_SUITES[*]} " != *" $2 "* ]] || alone=yes
	# Two runs of one suite would share its log.
	if [[ -n $alone || " ${queue[*]} " == *" $2 $3 "* ]]; then run_queue; fi
	rm -f "$3/$2.status"
	queue+=("$@")
	[ -z "$alone" ] || run_queue
}

# run_in_spare_time LABEL SUITE BUILD_DIR FILTER
run_in_spare_time() {
	rm -f "$3/$2.status"
	# Linux may share the processors among sessions first, and heed nice only inside each.
	# shellcheck disable=SC2016
	(
		export -f execute
		export root CLOSING
		SUITE_TIMEOUT=0 exec setsid nice -n 19 bash -c \
			'{ echo 19 >/proc/self/autogroup; } 2>/dev/null; execute "$@"' suite "$@"
	) >"$3/$2.shown" &
	spare+=("$@")
	spare_pids+=($!)
	trap 'kill -- "${spare_pids[@]/#/-}" 2>/dev/null' EXIT
}

await_spare_time() {
	local next

	[ ${#spare_pids[@]} != 0 ] || return 0
	wait "${spare_pids[@]}" || true # a suite that did not end leaves no status
	trap - EXIT
	for ((next = 0; next < ${#spare[@]}; next += 4)); do
		cat "${spare[next + 2]}/${spare[next + 1]}.shown"
		tally "${spare[@]:next:3}"
	done
}

# Prints the request with groups expanded, one SUITE:FILTER to a line.
expand_suites() {
	local request filter name names
	for request in "$@"; do
		filter=
		[[ $request != *:* ]] || filter=${request#*:}
		case ${request%%:*} in
		quick) names=("${QUICK_SUITES[@]}") ;;
		sanitize) names=(asan tsan) ;;
		model) if [ -z "$filter" ]; then names=(model cross); else names=(model); fi ;;
		package) if [ -z "$filter" ]; then names=(package manual); else names=(package); fi ;;
		*) names=("${request%%:*}") ;;
		esac
		for name in "${names[@]}"; do echo "$name:$filter"; done
	done
}

# run_sanitized NAME [SUITE[:FILTER]]
run_sanitized() {
	local suites=("${SANITIZED_SUITES[@]}") filter='' suite
	[ -z "$2" ] || suites=("${2%%:*}")
	[[ $2 != *:* ]] || filter=${2#*:}
	# The usual suites need half of the tree.
	[ -n "$2" ] || local targets=(providers/soft/all tests/{unit,behaviour,cm}/all)
	build_once "$build/$1" "${SANITIZERS[$1]}" || return 0
	for suite in "${suites[@]}"; do
		run_suite "$1:$suite" "$suite" "$build/$1" "$filter"
	done
}

# run_suites [SUITE[:FILTER]...]
run_suites() {
	local requests request name needs=(build python cmocka) everything=

	if [ $# = 0 ]; then
		everything=yes
		set -- "${ALL_SUITES[@]}"
	else
		# Asked for by name, it runs in full.
		for request in "$@"; do
			shift
			[ "$request" != stress ] || request=stress:whole
			set -- "$@" "$request"
		done
	fi
	mapfile -t requests < <(expand_suites "$@")
	for request in "${requests[@]}"; do
		name=${request%%:*}
		[[ " ${ALL_SUITES[*]} ${NAMED_SUITES[*]} " == *" $name "* ]] ||
			die "no suite '$name'; see ./dev --help"
		needs+=("${SUITE_NEEDS[$name]:-}")
	done
	require "${needs[@]}"

	for request in "${requests[@]}"; do
		name=${request%%:*}
		if [ -n "${SANITIZERS[$name]:-}" ]; then
			run_sanitized "$name" "${request#*:}"
		elif [ "$name" = coverage ]; then
			build_once "$build/coverage" "" -DVERBENA_COVERAGE=ON || continue
			run_suite "$name" "$name" "$build/coverage" "${request#*:}"
		elif ! build_once "$build" ""; then
			continue
		elif [[ -n $everything && " ${SPARE_TIME_SUITES[*]} " == *" $name "* ]]; then
			run_in_spare_time "$name" "$name" "$build" ""
		else
			run_suite "$name" "$name" "$build" "${request#*:}"
		fi
	done
	run_queue
	await_spare_time

	echo
	[ ${#failures[@]} = 0 ] || echo "Failures in: ${failures[*]}"
	echo "$passed passed, $failed failed, $skipped skipped"
	[ "$failed" = 0 ]
}
