#compdef pcctl
# Completion of pcctl for zsh. Commands and flags come from its help, so they are never stale.

local program=${(Q)words[1]/#\~\//$HOME/} flag=$words[CURRENT-1] command expl i
local -a before=("${(@Q)words[2,CURRENT-1]}") commands choices reach

if (($before[(Ie)--])); then
    _files
    return
fi
[[ $PREFIX != --*=* ]] || { flag=${PREFIX%%=*} && compset -P 1 '*=' }

commands=(${(f)"$($program --help 2>/dev/null |
    sed -En '/^Commands:/,/^$/s/^  ([a-z]+) +/\1:/p')"})
for ((i = 1; i <= $#before; i++)); do
    case $before[i] in
    --host | --tls-ca | --token-file) reach+=($before[i] ${before[i+1]/#\~\//$HOME/}) ;;
    --host=* | --tls-ca=* | --token-file=* | --sudo) reach+=($before[i]) ;;
    *) [[ -n $command ]] || ((!$commands[(I)${(b)before[i]}:*])) || command=$before[i] ;;
    esac
done

if [[ $flag == (-c|--container) ]]; then
    # Without a terminal ssh cannot ask for a password, and a silent host costs three seconds.
    choices=(${(f)"$(setsid -w timeout 3 $program ps $reach </dev/null 2>/dev/null |
        awk 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == "NAME") column = i; next }
             { print $column }')"})
    _wanted containers expl container compadd -a choices
elif [[ $flag == --(capture|format|mode|view) && -n $command ]]; then
    choices=(${(f)"$($program $command --help | sed -En "s/^ +$flag [A-Z]+ +([^:(]*).*/\1/p" |
        tr -s ', ' '\n' | grep -vx or)"})
    _wanted values expl value compadd -a choices
elif [[ $PREFIX == -* ]]; then
    choices=(--help --host --version)
    [[ -z $command ]] || choices=(${(f)"$($program $command --help |
        sed -En 's/^  (-.,|   ) (--[a-z-]+)( [^ ]+)? +/\2:/p')"})
    _describe -t flags flag choices
elif [[ -z $command && $flag != --(host|tls-ca|token-file) ]]; then
    _describe -t commands command commands
else
    _files
fi
