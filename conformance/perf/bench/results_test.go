package bench

import (
	"bufio"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gha-project/gha/conformance/harness"
	"github.com/gha-project/gha/shared/execution/service/results/cache"
	"github.com/gha-project/gha/shared/execution/service/results/twirp"
)

// The toolkit takes longer to zip than gha takes to store, so the benchmark makes the
// toolkit's calls itself. This action prints the service's URL and token, and keeps the job running.
var serviceActionFiles = map[string]string{
	workflow:                   "on: push\njobs: {job: {runs-on: ubuntu-latest, steps: [{uses: $/print-service}]}}\n",
	"print-service/action.yml": "runs: {using: node20, main: main.js}\n",
	"print-service/main.js": `console.log("service", process.env.ACTIONS_RESULTS_URL, [...process.env.ACTIONS_RUNTIME_TOKEN].join(" "));
		setInterval(() => {}, 1000);`,
}

// A transferClient moves one file through a running job's Results service.
type transferClient struct {
	*benchmarkCase
	url, token string
	pid        int

	source, digest string
	size           int64

	// How the toolkit uploads.
	blockBytes  int64
	concurrency int
}

func newTransferClient(b *testing.B, blockBytes int64, concurrency int) *transferClient {
	r := newBenchmarkCase(b, serviceActionFiles)
	dir := b.TempDir()
	c := &transferClient{benchmarkCase: r, source: filepath.Join(dir, "source"), size: 2e9, blockBytes: blockBytes, concurrency: concurrency}
	config := fmt.Appendf(nil, "[storage]\nartifact-dir = '%s/artifacts'\ncache-dir = '%[1]s/cache'\n", dir)
	c.requireNoError(os.WriteFile(filepath.Join(dir, "gha.toml"), config, 0o666))
	args := []string{filepath.Join(harness.GetBinDir(b), "gha"), "run", "--config", filepath.Join(dir, "gha.toml"), workflow}
	run := exec.Command(args[0], args[1:]...)
	run.Dir, run.Env = r.WorkDir, r.Vars
	log, err := run.StderrPipe()
	c.requireNoError(err)
	c.requireNoError(run.Start())
	b.Cleanup(func() { _, _ = run.Process.Signal(os.Interrupt), run.Wait() })
	for lines := bufio.NewScanner(log); c.url == "" && lines.Scan(); {
		if _, rest, ok := strings.Cut(lines.Text(), "] service "); ok {
			words := strings.Fields(rest)
			c.url, c.token, c.pid = words[0], strings.Join(words[1:], ""), run.Process.Pid
		}
	}

	file, err := os.Create(c.source)
	c.requireNoError(err)
	defer file.Close()
	hash := sha256.New()
	_, err = io.CopyN(io.MultiWriter(file, hash), rand.Reader, c.size)
	c.requireNoError(err)
	c.requireNoError(file.Sync())
	c.digest = fmt.Sprintf("sha256:%x", hash.Sum(nil))
	return c
}

// callService returns the URL in the response, if it has one.
func (c *transferClient) callService(route string, in any) string {
	var out struct {
		Upload   string `json:"signed_upload_url"`
		Artifact string `json:"signed_url"`
		Entry    string `json:"signed_download_url"`
	}
	c.requireNoError(twirp.Call(c.Context(), http.DefaultClient, c.url+route, c.token, in, &out))
	return out.Upload + out.Artifact + out.Entry
}

func sendPut(url string, body io.Reader, size int64) error {
	request, err := http.NewRequest(http.MethodPut, url, body)
	if err != nil {
		return err
	}
	request.ContentLength = size
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close() // a failed block makes the finalize request fail
}

func (c *transferClient) upload(url string) {
	file, err := os.Open(c.source)
	c.requireNoError(err)
	defer file.Close()
	var uploads errgroup.Group
	uploads.SetLimit(c.concurrency)
	list := []byte("<BlockList>")
	for offset := int64(0); offset < c.size; offset += c.blockBytes {
		id := base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%048d", offset/c.blockBytes))
		list = fmt.Appendf(list, "<Latest>%s</Latest>", id)
		block := io.NewSectionReader(file, offset, min(c.blockBytes, c.size-offset))
		uploads.Go(func() error { return sendPut(url+"&comp=block&blockid="+id, block, block.Size()) })
	}
	c.requireNoError(uploads.Wait())
	text := string(list) + "</BlockList>"
	c.requireNoError(sendPut(url+"&comp=blocklist", strings.NewReader(text), int64(len(text))))
}

func (c *transferClient) download(url string) {
	response, err := http.Get(url)
	c.requireNoError(err)
	defer response.Body.Close()
	file, err := os.Create(c.source + ".copy")
	c.requireNoError(err)
	defer file.Close()
	size, err := io.CopyBuffer(io.NewOffsetWriter(file, 0), response.Body, make([]byte, 1<<20))
	c.requireNoError(err)
	if size != c.size {
		c.Fatalf("expected %d bytes, got %d", c.size, size)
	}
}

// readResourceUsage returns what gha itself has used so far, without its children. It is zero except on Linux.
func (c *transferClient) readResourceUsage() (f measurement) {
	const tick = 10 * time.Millisecond
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", c.pid))
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.pid))
	if _, rest, ok := strings.Cut(string(status), "VmHWM:"); ok {
		var user, system int
		fields := strings.Fields(string(stat))
		_, err := fmt.Sscan(fields[13]+" "+fields[14]+" "+rest, &user, &system, &f.peakKiB)
		c.requireNoError(err)
		f.cpu = time.Duration(user+system) * tick
	}
	return f
}

// startBaselineServer returns the URL of a server that discards uploads and serves the source with
// sendfile. A transfer with it measures only the client and the loopback interface.
func (c *transferClient) startBaselineServer() string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			http.ServeFile(w, r, c.source)
			return
		}
		// The wrapper hides io.Discard's ReadFrom, which would use a small buffer.
		_, _ = io.CopyBuffer(struct{ io.Writer }{io.Discard}, r.Body, make([]byte, 256<<10))
	}))
	c.Cleanup(server.Close)
	return server.URL + "/?floor"
}

// warmMemory touches and frees as many pages as a transfer is about to fill. In a virtual machine, memory that
// was not touched recently can be ten times slower, and cp's small writes use other pages than gha's large ones.
func (c *transferClient) warmMemory() {
	path := c.source + ".copy"
	_ = os.Remove(path) // left by the previous transfer
	c.requireNoError(exec.Command("cp", c.source, path).Run())
	c.requireNoError(os.Remove(path))
	file, err := os.Create(path)
	c.requireNoError(err)
	for chunk, done := make([]byte, 1<<20), int64(0); done < c.size && err == nil; done += 1 << 20 {
		_, err = file.Write(chunk)
	}
	c.requireNoError(errors.Join(err, file.Close(), os.Remove(path)))
}

// compareWithCopy adds a row for each direction with these medians, relative to cp's: the elapsed
// time including the client's work, the baseline of that time, and gha's CPU time.
func (c *transferClient) compareWithCopy(description string, up, down func(name string)) {
	elapsed, cpu, baselineURL := map[string][]time.Duration{}, map[string][]time.Duration{}, c.startBaselineServer()
	measureTransfer := func(operation string, transfer func()) {
		c.warmMemory()
		startCPU, startTime := c.readResourceUsage().cpu, time.Now()
		transfer()
		elapsed[operation], cpu[operation] = append(elapsed[operation], time.Since(startTime)), append(cpu[operation], c.readResourceUsage().cpu-startCPU)
	}
	for range 3 {
		name, cp := rand.Text(), exec.Command("cp", c.source, c.source+".copy")
		measureTransfer("cp", func() { c.requireNoError(cp.Run()) })
		cpu["cp's own"] = append(cpu["cp's own"], cp.ProcessState.UserTime()+cp.ProcessState.SystemTime())
		measureTransfer("up", func() { up(name) })
		measureTransfer("down", func() { down(name) })
		c.removeStoredFiles()
		measureTransfer("up floor", func() { c.upload(baselineURL) })
		measureTransfer("down floor", func() { c.download(baselineURL) })
	}
	formatRatio := func(a, b []time.Duration) string {
		return fmt.Sprintf("%.1fx", float64(computeMedian(a))/float64(computeMedian(b)))
	}
	for _, direction := range []string{"up", "down"} {
		transferTable.addRow(description+", "+direction, formatDuration(computeMedian(elapsed[direction])), formatRatio(elapsed[direction], elapsed["cp"]), formatRatio(elapsed[direction+" floor"], elapsed["cp"]),
			formatRatio(cpu[direction], cpu["cp's own"]), fmt.Sprint(c.readResourceUsage().peakMiB(), " MiB"))
	}
}

// removeStoredFiles removes what was stored, so that each round starts with the same disk usage.
func (c *transferClient) removeStoredFiles() {
	for _, pattern := range []string{"artifacts/*/*", "cache/entries/*"} {
		paths, _ := filepath.Glob(filepath.Join(filepath.Dir(c.source), pattern))
		for _, path := range paths {
			c.requireNoError(os.RemoveAll(path))
		}
	}
}

func BenchmarkResults(b *testing.B) {
	runOnce(b, "artifact", measureArtifactTransfers)
	runOnce(b, "cache", measureCacheTransfers)
}

func measureArtifactTransfers(b *testing.B) {
	const route = "twirp/github.actions.results.api.v1.ArtifactService/"
	c := newTransferClient(b, 8<<20, 5)
	request := func(name string) any { return map[string]any{"name": name, "size": c.size, "hash": c.digest} }
	c.compareWithCopy("An artifact", func(name string) {
		c.upload(c.callService(route+"CreateArtifact", request(name)))
		c.callService(route+"FinalizeArtifact", request(name))
	}, func(name string) {
		c.download(c.callService(route+"GetSignedArtifactURL", request(name)))
	})
}

func measureCacheTransfers(b *testing.B) {
	c := newTransferClient(b, 64<<20, 8)
	c.compareWithCopy("A cache entry", func(key string) {
		c.upload(c.callService(cache.CreateRoute, cache.CreateRequest{Key: key, Version: "v"}))
		c.callService(cache.CommitRoute, cache.CommitRequest{Key: key, Version: "v", Size: twirp.Int64(c.size)})
	}, func(key string) {
		c.download(c.callService(cache.FindRoute, cache.FindRequest{Key: key, Version: "v"}))
	})
}
