# shellcheck shell=bash
# Completion for bash, and for zsh after `bashcompinit`. Every word that it offers comes from --help.

# The choices for the word that follows those given.
_heapfleet_choices() {
    local program=$1 command=$2 previous=$3 word=$4 help value
    if [[ -z $command || $command == help ]]; then
        "$program" --help | sed -nE 's/^  ([a-z-]+)  .*/\1/p'
        return
    fi
    help=$("$program" "$command" --help)
    value=$(sed -nE 's/^  (--[a-z-]+) ([^ ]+)  .*/\1 \2/p' <<<"$help" | awk -v option="$previous" '$1 == option { print $2 }')
    if [[ $value == *'|'* ]]; then
        tr '|' '\n' <<<"$value"
    elif [[ -z $value && $word == -* ]]; then
        sed -nE 's/^  (--[a-z-]+) .*/\1/p' <<<"$help"
    elif [[ $previous == "$command" ]]; then
        head -n 1 <<<"$help" | cut -d ' ' -f 4- | grep -owE '[a-z]+'
    fi
}

_heapfleet() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} command='' choice
    ((COMP_CWORD == 1)) || command=${COMP_WORDS[1]}
    COMPREPLY=()
    # After `--` comes another program's command line.
    [[ " ${COMP_WORDS[*]:0:$COMP_CWORD} " != *" -- "* ]] || return 0
    while read -r choice; do
        if [[ $choice == "$word"* ]]; then COMPREPLY+=("$choice"); fi
    done < <(_heapfleet_choices "${COMP_WORDS[0]/#\~/$HOME}" "$command" "$previous" "$word" 2>/dev/null)
}

complete -o default -F _heapfleet heapfleet
