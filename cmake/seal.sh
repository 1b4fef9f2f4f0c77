#!/bin/sh
# seal.sh NM OBJCOPY INPUT OUTPUT MAP CORE_MAP [OLD=NEW]
# Copies an object, leaving global only the names in the version script MAP.
set -eu
nm=$1 objcopy=$2 input=$3 output=$4 map=$5 core_map=$6 rename=${7:-}

names() {
	sed -n 's/^[[:space:]]*\(global:\)\{0,1\}[[:space:]]*\([[:alnum:]_]\{1,\}\);$/\2/p' "$1"
}

symbols=$("$nm" --extern-only --defined-only --format=posix "$input")
{
	# A static link has no versions: the default one takes the plain name, and older ones go.
	echo "$symbols" | sed -n 's/^\(\([^@ ]*\)@@[^ ]*\) .*/--redefine-sym \1=\2/p'
	echo "$symbols" | sed -n 's/^\([^@ ]*@[^@ ]*\) .*/--strip-symbol \1/p'

	if [ -n "$rename" ]; then
		echo "--redefine-sym $rename --keep-global-symbol ${rename#*=}"
	else
		# Our other archives call the core's private exports, under names that C cannot spell.
		names "$core_map" | sed -n 's/^vb_.*/--redefine-sym &=verbena.&/p'
		names "$map" | sed 's/^vb_/verbena.&/; s/^/--keep-global-symbol /'
	fi
} >"$output.options"
"$objcopy" "@$output.options" "$input" "$output"
