# shellcheck shell=bash
# Bash completion for verbena. Its commands, options and their choices are read from --help.

# _verbena_offer WORD LINES: the lines that start with the word.
_verbena_offer() {
	local line
	while IFS= read -r line; do
		[[ -z $line || $line != "$1"* ]] || COMPREPLY+=("$line")
	done <<<"$2"
}

# _verbena_paths WORD KIND
_verbena_paths() {
	compopt -o filenames 2>/dev/null
	mapfile -t COMPREPLY < <(compgen -A "$2" -- "$1")
}

# _verbena_value WORD OPTION HELP. Choices open an option's text: "a, b or c", "a, or b to ...".
_verbena_value() {
	local choices="$2=[A-Z]+ +([a-z]+(, [a-z]+)*),? or ([a-z]+)"

	# An optional value is written --option[=VALUE].
	set -- "$1" "$2" "${3//[\[\]]/}"
	if [[ $3 == *" $2=DIR "* ]]; then
		_verbena_paths "$1" directory
	elif [[ $3 == *" $2=FILE "* ]]; then
		_verbena_paths "$1" file
	elif [[ $3 == *" $2=NETDEV "* ]]; then
		_verbena_offer "$1" "$(sed -n 's/^ *\([^:]*\):.*/\1/p' /proc/net/dev 2>/dev/null)"
	elif [[ $3 =~ $choices ]]; then
		_verbena_offer "$1" "${BASH_REMATCH[1]//, /$'\n'}"$'\n'"${BASH_REMATCH[3]}"
	fi
}

# _verbena_command INDEX: the words from there on are another program's command line.
_verbena_command() {
	if declare -F _command_offset >/dev/null; then
		_command_offset "$1"
	elif [ "$1" = "$COMP_CWORD" ]; then
		_verbena_paths "${COMP_WORDS[$1]}" command
	else
		compopt -o default 2>/dev/null
	fi
}

# _verbena_last_piece INDEX: Bash splits an argument at = and :. Prints the index of its last piece.
_verbena_last_piece() {
	local rest=$COMP_LINE at

	for ((at = 0; at < COMP_CWORD; at++)); do
		rest=${rest#*"${COMP_WORDS[at]}"}
		[[ $at -lt $1 || $rest != [[:space:]]* ]] || break
	done
	echo "$at"
}

_verbena() {
	local program=${1/#\~\//$HOME/} word=$2 help at option value

	COMPREPLY=()
	if [ "$COMP_CWORD" = 1 ]; then
		help=$("$program" --help 2>/dev/null) || return 0
		if [[ $word == -* ]]; then
			_verbena_offer "$word" $'--help\n--version'
		else
			_verbena_offer "$word" "$(sed -nE 's/^  ([a-z-]+) .*/\1/p' <<<"$help")"
		fi
		return 0
	fi

	help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null) || return 0
	for ((at = 2; at < COMP_CWORD; at++)); do
		option=${COMP_WORDS[at]}
		[[ $option == -* && $option != -- ]] || break
		[[ $help == *" $option="* ||
			($help == *" ${option}[="* && ${COMP_WORDS[at + 1]} == =) ]] || continue
		# Bash makes three words of --option=value.
		[ "${COMP_WORDS[at + 1]}" != = ] || ((at++))
		value=$((at + 1))
		at=$(_verbena_last_piece "$value")
		if ((at == COMP_CWORD)); then
			((value < COMP_CWORD)) || _verbena_value "$word" "$option" "$help"
			return 0
		fi
	done

	if [[ $at == "$COMP_CWORD" && ($word == -* || ${help%%$'\n'*} != *COMMAND*) ]]; then
		_verbena_offer "$word" "$(sed -nE 's/^  (-., |    )(--[a-z0-9-]+).*/\2/p' <<<"$help")"
	elif [[ ${help%%$'\n'*} == *COMMAND* ]]; then
		[ "${COMP_WORDS[at]}" != -- ] || ((at++))
		_verbena_command "$at"
	fi
	return 0
}

complete -F _verbena verbena
