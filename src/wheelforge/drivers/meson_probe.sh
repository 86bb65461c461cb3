#!/bin/sh
# Runs a compiler, unless Meson is asking it a question that an earlier build has had answered.
#
# usage: sh meson_probe.sh CACHE WORK COMPILER ARGUMENT...
#
# CACHE is for one toolchain, Python and set of libraries. Meson keeps its probes from ccache,
# which could not keep those that link or fail.
cache=$1 work=$2
shift 2
case $PWD in "$work"/build/meson-private/tmp* | "$work"/tmp/tmp*) ;; *) exec "$@" ;; esac

# A project may ask hundreds of questions, and most of an answer's cost is in starting programs.
read_code() {
  while IFS= read -r line || [ -n "$line" ]; do code="$code$line
"; done
}

question= code= output=
for argument do
  case $argument in
    "$PWD"/testfile.*) read_code <"$argument" && word="${argument##*/} $code" || exec "$@" ;;
    "$PWD"/output.*) word=${argument##*/} output=${argument##*/} ;;
    # These may lead to the project's own files, or have the compiler's wrapper make a note.
    *..* | *-m*=native*) exec "$@" ;;
    "$work"/toolchain/bin/* | "$work"/prefix/* | -[IL]"$work"/prefix/* | -I"$work"/python/*)
      word=${argument%%"$work"*}${argument#*"$work"} ;;
    */*) exec "$@" ;;
    # The answers to these name the compiler's folder, which may move.
    -v | *-print-*) exec "$@" ;;
    *) word=$argument ;;
  esac
  question="$question${#word}:$word"
done
case $code in '' | *"$work"* | *'"../'*) exec "$@" ;; esac

key=$(exec sha256sum <<EOF
$question
EOF
) || exec "$@"
entry=$cache/${key%% *}
if { read -r status <"$entry/status"; } 2>/dev/null; then
  [ ! -s "$entry/stdout" ] || cat "$entry/stdout"
  [ ! -s "$entry/stderr" ] || cat "$entry/stderr" >&2
  [ ! -f "$entry/$output" ] || cp "$entry/$output" . || exec "$@"
  exit "$status"
fi

mkdir answer 2>/dev/null || exec "$@"
"$@" >answer/stdout 2>answer/stderr
status=$?
cat answer/stdout
cat answer/stderr >&2

# A full disk or a killed compiler fails too, so a failure is kept only if it blames the code.
blame='testfile\.[a-z]+:[0-9:]+ (error:|fatal error: .*(not found|No such file))|undefined (symbol|ref)'
if { [ $status = 0 ] || grep -Eq "$blame" answer/stderr; } && ! grep -qF "$work" answer/stdout; then
  { [ ! -f "$output" ] || cp "$output" answer; } && echo $status >answer/status && mv -T answer "$entry"
fi 2>/dev/null
exit $status
