package bench

import (
	"os"
	"path/filepath"
	"strings"
)

// peerUpload has buildkite-gha upload to an agent that only records its input:
// its calls in ../calls, the pipeline in ../pipeline and the first plan in ../plan.json.
const peerUpload = `
mkdir -p ../agent
cat > ../agent/buildkite-agent <<END
#!/bin/sh
case "\$1 \$2" in
"artifact upload") echo "\$*" >> "$PWD/../calls"; [ -e "$PWD/../plan.json" ] || find . -path '*plans*' -name '*.json' -exec cp {} "$PWD/../plan.json" ';' -quit ;;
"pipeline upload") echo "\$*" >> "$PWD/../calls"; cat >> "$PWD/../pipeline" ;;
esac
END
chmod +x ../agent/buildkite-agent
"$BK" upload --event-path event.json --runner-queue ubuntu-latest=q "$1"`

// peerJobVariables prints the variables with which the one job that was uploaded would run.
const peerJobVariables = `
echo "BUILDKITE_GHA_PLAN_DIGEST=sha256:$(sha256sum < ../plan.json | cut -d' ' -f1)"
echo "BUILDKITE_STEP_KEY=$(jq -r .target.step_key ../plan.json)"`

// uploadByPeer reports whether buildkite-gha is available, and if so runs its upload.
func (t *benchmarkCase) uploadByPeer() bool {
	const uuid = "01234567-89ab-4def-8123-456789abcdef"
	if os.Getenv("BK") == "" {
		return false
	}
	t.AddVars("BK="+os.Getenv("BK"), "PATH="+filepath.Join(t.RootDir, "agent")+":"+os.Getenv("PATH"),
		"BUILDKITE=true", "BUILDKITE_JOB_ID="+uuid, "BUILDKITE_BUILD_ID="+uuid, "BUILDKITE_STEP_KEY=importer", "BUILDKITE_AGENT_META_DATA_QUEUE=q")
	t.MustRunShell(t.B, peerUpload, workflow)
	return true
}

// addPeerJob adds only the job of buildkite-gha, without its upload. It must come last, since it changes the environment.
func (t *benchmarkCase) addPeerJob() *benchmarkCase {
	if t.uploadByPeer() {
		t.AddVars(strings.Fields(t.MustRunShell(t.B, peerJobVariables))...)
	}
	return t.addPeer(bk, "BK", "run-job --plan ../plan.json")
}
