# Completion for gha and its tools, in Bash 3.2 or later. Each tool computes its own completions.

_gha() {
	local -a words
	local line=${COMP_LINE:0:COMP_POINT} kind word redirection='[<>] *[^ ]*$'
	COMPREPLY=()
	[[ $line =~ $redirection ]] && return 0
	# COMP_WORDS is also split at each = and :. The dot stands for the cursor.
	# shellcheck disable=SC2162
	read -a words <<<"$line."
	local last=$((${#words[@]} - 1))
	{
		read -r kind
		while IFS=$'\t' read -r word _; do COMPREPLY+=("$word"); done
	} < <("${words[0]/#\~/$HOME}" "--complete=${words[last]%.}" "${words[@]:1:last-1}" 2>/dev/null)
	# Bash 3.2 lacks compopt, and offers files whenever there is nothing else.
	case $kind in
	words) compopt +o default ;;
	dirs) compopt +o default -o dirnames ;;
	esac 2>/dev/null
	return 0
}

complete -o default -F _gha gha gha-broker gha-event gha-exec gha-lock gha-parse gha-plan gha-report gha-secret-migrate gha-upload gha-verify
