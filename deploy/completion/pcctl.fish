# Completion of pcctl for fish. Commands and flags come from its help, so they are never stale.

function __pcctl_words
    commandline -opc | string replace -r '^~/' $HOME/
end

function __pcctl_commands
    set -l words (__pcctl_words)
    $words[1] --help 2>/dev/null | sed -En '/^Commands:/,/^$/s/^  ([a-z]+) +/\1\t/p'
end

# Prints the command on the line, or fails.
function __pcctl_command
    set -l commands (__pcctl_commands | string split -f 1 \t)
    for word in (__pcctl_words)[2..]
        contains -- $word $commands; and echo $word; and return
    end
    return 1
end

function __pcctl_flags
    set -l words (__pcctl_words)
    if set -l name (__pcctl_command)
        $words[1] $name --help | sed -En 's/^  (-.,|   ) (--[a-z-]+)( [^ ]+)? +/\2\t/p'
    else
        printf '%s\n' --help --version
    end
end

function __pcctl_values -a flag
    set -l words (__pcctl_words)
    set -l name (__pcctl_command); or return
    $words[1] $name --help | sed -En 's/^ +--'$flag' [A-Z]+ +([^:(]*).*/\1/p' |
        tr -s ', ' '\n' | grep -vx or
end

# Without a terminal ssh cannot ask for a password, and a silent host costs three seconds.
function __pcctl_containers
    set -l words (__pcctl_words)
    set -l reach
    for i in (seq 2 (count $words))
        switch $words[$i]
            case --host --tls-ca --token-file
                set -a reach $words[$i] $words[(math $i + 1)]
            case '--host=*' '--tls-ca=*' '--token-file=*' --sudo
                set -a reach $words[$i]
        end
    end
    setsid -w timeout 3 $words[1] ps $reach </dev/null 2>/dev/null |
        awk 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == "NAME") column = i; next }
             { print $column }'
end

set -l ours 'not contains -- -- (commandline -opc)'
complete -c pcctl -n 'not __pcctl_command >/dev/null' -f -a '(__pcctl_commands)'
complete -c pcctl -n "$ours; and string match -q -- '-*' (commandline -ct)" -a '(__pcctl_flags)'
complete -c pcctl -n $ours -l host -x -d 'the pcd to ask'
complete -c pcctl -n $ours -s c -l container -x -a '(__pcctl_containers)' -d container
for flag in capture format mode view
    set -l is_taken "__pcctl_flags | string match -q -- '--$flag*'"
    complete -c pcctl -n "$ours; and $is_taken" -l $flag -x -a "(__pcctl_values $flag)"
end
