# Completion for gha and its tools. Each tool computes its own completions.

function __gha_complete
    set -l word (commandline -ct)
    set -l before (commandline -opc)
    set -l tool (string replace -r '^~' $HOME -- $before[1])
    set -l lines ($tool "--complete=$word" $before[2..-1] 2>/dev/null)
    set -l flag (string match -r -- '^--[^=]*=' "$word")
    set -l value (string replace -- "$flag" '' "$word")
    switch "$lines[1]"
        case files
            set lines (__fish_complete_path "$value")
        case dirs
            set lines (__fish_complete_directories "$value" '')
        case '*'
            set -e lines[1]
    end
    string join \n -- "$flag"$lines
end

for tool in gha gha-broker gha-event gha-exec gha-lock gha-parse gha-plan gha-report gha-secret-migrate gha-upload gha-verify
    complete -c $tool -e
    complete -c $tool -f -a '(__gha_complete)'
end
