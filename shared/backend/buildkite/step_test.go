package buildkite

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gha-project/gha/shared/backend/buildkite/pipeline"
	"github.com/gha-project/gha/shared/client/buildkite/agent"
	"github.com/gha-project/gha/shared/model/stream"
)

const producerAndConsumer = `
  producer: {runs-on: ubuntu-latest, outputs: {value: "${{ steps.s.outputs.value }}"}, steps: [{id: s, run: x}]}
  consumer: {needs: producer, if: always(), runs-on: ubuntu-latest, steps: [run: x]}`

const deferredMatrix = `
  producer: {runs-on: ubuntu-latest, outputs: {value: "${{ steps.s.outputs.value }}"}, steps: [{id: s, run: x}]}
  rows: {needs: producer, runs-on: ubuntu-latest, strategy: {matrix: {n: "${{ fromJSON(needs.producer.outputs.value) }}"}}, steps: [run: x]}`

// finishWith returns an executor whose job runs one step and ends with status and the output "value".
func finishWith(status stream.Status, value string) executeFunc {
	return func(_ context.Context, t task) *stream.Result {
		result := stream.NewResult(t.plan, status, stream.ReasonCompleted, "")
		result.Started = time.Unix(1, 0).UTC()
		result.Outputs = map[string]string{"value": value}
		result.Steps = []stream.StepResult{{Outcome: status}}
		return result
	}
}

func (b *fakeBuild) mustRunStep(name string, execute executeFunc) *stream.Result {
	b.t.Helper()
	result, err := b.runStep(name, execute)
	requireNoError(b.t, err)
	return result
}

func TestRunJob_VerifiesManifestsOfNeeds(t *testing.T) {
	const producerKey = "gha:ci:producer"
	for name, test := range map[string]struct {
		status          stream.Status
		isOIDCDisabled  bool
		corrupt         func(build *fakeBuild, manifest *fakeArtifact)
		expectedRefusal string
	}{
		"passed":              {status: stream.Success},
		"failed":              {status: stream.Failure},
		"passed without OIDC": {status: stream.Success, isOIDCDisabled: true},
		"failed without OIDC": {status: stream.Failure, isOIDCDisabled: true, expectedRefusal: "no valid OIDC attestation"},
		"missing": {status: stream.Success, expectedRefusal: "the result of producer is missing",
			corrupt: func(_ *fakeBuild, manifest *fakeArtifact) { manifest.stepKey = "other" }},
		"modified": {status: stream.Success, expectedRefusal: "the artifact has been changed",
			corrupt: func(_ *fakeBuild, manifest *fakeArtifact) { manifest.content = append(manifest.content, ' ') }},
		"duplicated": {status: stream.Success, expectedRefusal: "expected one manifest, got 2",
			corrupt: func(build *fakeBuild, _ *fakeArtifact) {
				build.artifacts = append(build.artifacts, &fakeArtifact{stepKey: producerKey, path: manifestDir + "other.json"})
			}},
		"contradicts the outcome": {status: stream.Success, expectedRefusal: "its step has not passed",
			corrupt: func(build *fakeBuild, _ *fakeArtifact) { build.outcomes[producerKey] = "hard_failed" }},
	} {
		t.Run(name, func(t *testing.T) {
			build := importWorkflow(t, producerAndConsumer)
			build.isOIDCDisabled = test.isOIDCDisabled
			build.mustRunStep("producer", finishWith(test.status, "output"))
			if test.corrupt != nil {
				test.corrupt(build, build.findArtifact(producerKey, manifestDir+"*"))
			}
			result := build.mustRunStep("consumer", func(ctx context.Context, consumer task) *stream.Result {
				if need := consumer.storage.Needs[0]; need.Result != test.status || need.Outputs["value"] != "output" {
					t.Errorf("expected the producer's result, got %+v", need)
				}
				return finishWith(stream.Success, "")(ctx, consumer)
			})
			if isRefused := result.Reason == stream.ReasonRefused; isRefused != (test.expectedRefusal != "") || !strings.Contains(result.Message, test.expectedRefusal) {
				t.Errorf("expected refusal %q, got %s: %s", test.expectedRefusal, result.Reason, result.Message)
			}
		})
	}
}

func TestRunJob_PublishOutageAfterStepsIsNotRetried(t *testing.T) {
	build := importWorkflow(t, producerAndConsumer)
	build.uploadErr = &agent.StatusError{Status: http.StatusServiceUnavailable}
	result, err := build.runStep("producer", finishWith(stream.Success, ""))
	if agent.GetStatusCode(err) != http.StatusServiceUnavailable {
		t.Fatalf("expected the upload's error, got %v", err)
	}
	if failure := newStepFailure(err, result); failure.Reason != stream.ReasonOutage || ComputeExitStatus(failure) != 1 {
		t.Errorf("expected an outage with exit status 1, got %s with %d", failure.Reason, ComputeExitStatus(failure))
	}
}

func TestComputeExitStatus_RetriesOnlyBeforeFirstStep(t *testing.T) {
	newOutage := func(outcome stream.Status) *stream.Result {
		return &stream.Result{Result: stream.Failure, Reason: stream.ReasonOutage, Steps: []stream.StepResult{{Outcome: outcome}}}
	}
	for name, test := range map[string]struct {
		result   *stream.Result
		expected int
	}{
		"no result":                 {nil, 0},
		"skipped":                   {&stream.Result{Result: stream.Skipped}, 0},
		"cancelled":                 {&stream.Result{Result: stream.Cancelled}, 1},
		"continue-on-error":         {&stream.Result{Result: stream.Failure, Tolerated: true}, pipeline.ExitTolerated},
		"outage after skipped step": {newOutage(stream.Skipped), pipeline.ExitOutage},
		"outage after passed step":  {newOutage(stream.Success), 1},
		"outage in a step":          {newOutage(stream.Failure), 1},
	} {
		if actual := ComputeExitStatus(test.result); actual != test.expected {
			t.Errorf("%s: expected %d, got %d", name, test.expected, actual)
		}
	}
}

func TestLoadRun_RefusesModifiedInput(t *testing.T) {
	build := importWorkflow(t, producerAndConsumer)
	build.findArtifact("importer", "gha/*/in/*").content = []byte("{}")
	if _, err := build.runStep("producer", nil); err == nil || !strings.Contains(err.Error(), "the artifact has been changed") {
		t.Errorf("expected a digest mismatch, got %v", err)
	}
}

func TestRunStage_UploadsRowsFromOutputs(t *testing.T) {
	build := importWorkflow(t, deferredMatrix)
	build.mustRunStep("producer", finishWith(stream.Success, `["a", "b"]`))
	build.mustRunStep("rows:-plan", nil)
	if result := build.mustRunStep("rows:1", finishWith(stream.Success, "")); result.Name != "rows (b)" || result.Result != stream.Success {
		t.Errorf("expected rows (b) to pass, got %+v", result)
	}
}

func TestRunStage_InvalidMatrixBecomesFailingStep(t *testing.T) {
	build := importWorkflow(t, deferredMatrix)
	build.mustRunStep("producer", finishWith(stream.Success, "{"))
	build.mustRunStep("rows:-plan", nil)
	if result := build.mustRunStep("rows", nil); result.Reason != stream.ReasonInvalid || !strings.Contains(result.Message, "fromJSON") {
		t.Errorf("expected an error from fromJSON, got %+v", result)
	}
}

func TestRunJob_FailFastRequiresAttestedFailure(t *testing.T) {
	for isOIDCDisabled, expected := range map[bool]stream.Reason{false: stream.ReasonFailFast, true: stream.ReasonCompleted} {
		build := importWorkflow(t, "\n  test: {runs-on: ubuntu-latest, strategy: {matrix: {n: [1, 2]}}, steps: [run: x]}")
		build.isOIDCDisabled = isOIDCDisabled
		build.mustRunStep("test:0", finishWith(stream.Failure, ""))
		if actual := build.mustRunStep("test:1", finishWith(stream.Success, "")).Reason; actual != expected {
			t.Errorf("OIDC disabled %t: expected reason %s, got %s", isOIDCDisabled, expected, actual)
		}
	}
}

func TestPublish_RetriedImporterUploadsNothingTwice(t *testing.T) {
	build := importWorkflow(t, producerAndConsumer)
	artifactCount := len(build.artifacts)
	retried := build.startJob("importer")
	retried.Env.IsRetry = true
	prepared, err := retried.PrepareImport(t.Context(), compileWorkflow(t, producerAndConsumer))
	requireNoError(t, err)
	requireNoError(t, prepared.Publish(t.Context())) // the fake rejects a duplicate key
	if len(build.artifacts) != artifactCount {
		t.Errorf("expected %d artifacts, got %d", artifactCount, len(build.artifacts))
	}
}

func TestReadJobEnv_CancelTimeout(t *testing.T) {
	for expected, env := range map[time.Duration]map[string]string{
		defaultCancelTimeout: nil,
		20 * time.Second:     {"BUILDKITE_SIGNAL_GRACE_PERIOD_SECONDS": "20"},
		time.Minute:          {"BUILDKITE_SIGNAL_GRACE_PERIOD_SECONDS": "20", "BUILDKITE_CANCEL_SIGNAL_TIMEOUT": "1m0s"},
	} {
		if actual := ReadJobEnv(func(name string) string { return env[name] }).CancelTimeout; actual != expected {
			t.Errorf("%v: expected %v, got %v", env, expected, actual)
		}
	}
}
