# shellcheck shell=bash
# Completion of pcctl for bash. Commands and flags come from its help, so they are never stale.

# _pcctl_containers PROGRAM WORD...: the names at the hosts that the words name. Without a terminal
# ssh cannot ask for a password, and a host that is silent costs three seconds.
_pcctl_containers() {
    local program=$1 reach=()
    while shift && [[ $# -gt 0 ]]; do
        case $1 in
        --host | --tls-ca | --token-file) reach+=("$1" "${2/#\~\//$HOME/}") ;;
        --host=* | --tls-ca=* | --token-file=* | --sudo) reach+=("$1") ;;
        esac
    done
    setsid -w timeout 3 "$program" ps "${reach[@]}" </dev/null 2>/dev/null |
        awk 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == "NAME") column = i; next }
             $column ~ /^[[:alnum:]_.-]+$/ { print $column }'
}

_pcctl() {
    # COMP_WORDS is split at = and :, which would tear a URL apart.
    local line=${COMP_LINE:0:COMP_POINT} words
    read -ra words <<<"${line//[\"\']/}"
    [[ $line != *[[:space:]] ]] || words+=("")
    local program=${words[0]/#\~\//$HOME/} typed=${words[-1]} flag=${words[-2]}
    local before=("${words[@]:1:${#words[@]}-2}")
    if [[ $typed == --*=* ]]; then
        flag=${typed%%=*}
        typed=${typed#*=}
    fi

    local commands command='' word
    commands=$("$program" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z]\+\) .*/\1/p')
    COMPREPLY=()
    for word in "${before[@]}"; do
        [[ $word != -- ]] || return 0
        [[ $command || $'\n'$commands$'\n' != *$'\n'"$word"$'\n'* ]] || command=$word
    done

    local choices=''
    if [[ $flag == -c || $flag == --container ]]; then
        choices=$(_pcctl_containers "$program" "${before[@]}")
        compopt +o default 2>/dev/null
    elif [[ $flag == --@(capture|format|mode|view) && $command ]]; then
        choices=$("$program" "$command" --help | sed -En "s/^ +$flag [A-Z]+ +([^:(]*).*/\1/p" |
            tr -s ', ' '\n' | grep -vx or)
        compopt +o default 2>/dev/null
    elif [[ $typed == -* && $command ]]; then
        choices=$("$program" "$command" --help | sed -En 's/^  (-.,|   ) (--[a-z-]+).*/\2/p')
    elif [[ $typed == -* ]]; then
        choices=$'--help\n--host\n--version'
    elif [[ ! $command && $flag != --@(host|tls-ca|token-file) ]]; then
        choices=$commands
    fi
    while read -r word; do
        [[ ! $word || $word != "$typed"* ]] || COMPREPLY+=("$word")
    done <<<"$choices"
}

complete -o default -F _pcctl pcctl
