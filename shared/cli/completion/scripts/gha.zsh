#compdef gha gha-broker gha-event gha-exec gha-lock gha-parse gha-plan gha-report gha-secret-migrate gha-upload gha-verify
# Completion for gha and its tools. Each tool computes its own completions.

_gha() {
	local -a lines
	lines=(${(f)"$("${${(Q)words[1]}/#\~/$HOME}" "--complete=$PREFIX" "${(@Q)words[2,CURRENT-1]}" 2>/dev/null)"})
	compset -P 1 '--*='
	case $lines[1] in
	files) _files ;;
	dirs) _files -/ ;;
	*)
		lines=(${${lines[2,-1]}/$'\t'/:})
		_describe value lines
		;;
	esac
}

# This file is either autoloaded from fpath, or sourced.
if [[ $funcstack[1] == _gha ]]; then
	_gha "$@"
else
	compdef _gha gha gha-broker gha-event gha-exec gha-lock gha-parse gha-plan gha-report gha-secret-migrate gha-upload gha-verify
fi
