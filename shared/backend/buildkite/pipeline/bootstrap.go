package pipeline

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gha-project/gha/shared/model/stream"
)

// A bootstrap is a step's command. It downloads the runtime and the inputs into a new directory,
// verifies the runtime's digest, and starts it there. It is minified because every step repeats it.

// posixBootstrap prefers an installed runtime with the same digest. It ends in exec so that
// the agent waits for the runtime on cancellation; the runtime then removes the directory.
const posixBootstrap = `r={digest} p={pin}
v(){ (sha256sum||shasum -a256)<"$x" 2>&-|grep -q $r;}
d=$(mktemp -d)&&cd "$d"||exit {outage}
trap 'rm -r "$d"' 0
x=$(command -v gha-exec)&&v||{ x={dir}/bin/$r
buildkite-agent artifact download '{search}' . --step ${p%%:*} --include-retried-jobs||exit {outage}
v||{ echo {changed};exit 1;};chmod +x $x;}
exec "$x" --step $p`

// batchBootstrap is for cmd.exe. The agent writes it to a batch file, and adds a line after each line
// that exits if %errorlevel% is set. Inside parentheses that variable is expanded once, in advance, so
// a failure there still reaches the cleanup. On Windows a running program cannot remove itself.
// The file is renamed first because certutil also prints its name, which is the expected digest.
const batchBootstrap = `cd /d "%TEMP%"
setlocal enabledelayedexpansion
set d=gha-%BUILDKITE_JOB_ID%&set r={digest}&set p={pin}
md %d%
cd %d%
(set e={outage}
buildkite-agent artifact download {search} . --step %p:~0,36% --include-retried-jobs
if !errorlevel!==0 (move {dir}\bin\%r% x.exe>nul
set e=1&for /f %%h in ('certutil -hashfile x.exe SHA256') do if %%h==%r% set e=0
if !e!==1 (echo {changed}) else (.\x --step %p%
set e=!errorlevel!))
cd ..&rd /s /q %d%
exit !e!)`

func isWindows(platform string) bool { return strings.HasPrefix(platform, "windows/") }

// formatBootstrap returns the command that starts runtime in the default shell of platform's agents.
func (p Pin) formatBootstrap(platform string, runtime stream.Digest) string {
	template, dir := posixBootstrap, p.artifactRoot()
	if isWindows(platform) {
		template = batchBootstrap
		dir = strings.ReplaceAll(dir, "/", `\`)
	}
	return strings.NewReplacer(
		"{digest}", FormatHex(runtime),
		"{pin}", p.String(),
		"{dir}", dir,
		// The inputs' names end in each runtime's abbreviated digest, so one search matches them too.
		"{search}", p.ArtifactPath("*", "*"+AbbreviateDigest(runtime)+"*"),
		"{outage}", strconv.Itoa(ExitOutage),
		"{changed}", "gha: the runtime has been changed",
	).Replace(template)
}

// formatMarkerComment returns a shell comment with the marker of each of groups, to append to a command.
func formatMarkerComment(platform string, groups []string) (comment string) {
	for _, group := range groups {
		comment += " " + FormatGroupMarker(group)
	}
	if comment != "" && isWindows(platform) {
		return "\nrem" + comment
	}
	return comment
}

// RemoveBootstrapDir removes the files that the bootstrap downloaded into dir, and then dir if it is empty.
func (p Pin) RemoveBootstrapDir(dir string) {
	for _, subdirectory := range []string{ProgramDir, InputDir} {
		_ = os.RemoveAll(filepath.Join(dir, p.artifactRoot(), subdirectory))
	}
	for _, parent := range []string{p.artifactRoot(), filepath.Dir(p.artifactRoot()), "."} {
		_ = os.Remove(filepath.Join(dir, parent))
	}
}
