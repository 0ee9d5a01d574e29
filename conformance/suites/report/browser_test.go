package report

import (
	"bufio"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gha-project/gha/conformance/harness"
)

// A browser is one tab of headless Chromium, driven by the DevTools protocol over a pipe.
type browser struct {
	t             *testing.T
	commandWriter *os.File
	replyReader   *bufio.Reader
	id            int
	session       string
	// pageErrors are the page's errors and dialogs, and its requests for anything but itself.
	pageErrors []string
}

type params map[string]any

func newBrowser(t *testing.T) *browser {
	t.Helper()
	harness.RequireProgram(t, "chromium")
	profile, err := os.MkdirTemp("", "chromium")
	harness.RequireNoError(t, err)
	args := []string{
		"--headless", "--remote-debugging-pipe", "--user-data-dir=" + profile, "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	commands, commandWriter, err := os.Pipe()
	harness.RequireNoError(t, err)
	replyReader, replies, err := os.Pipe()
	harness.RequireNoError(t, err)
	chromium := exec.Command("chromium", args...)
	chromium.ExtraFiles = []*os.File{commands, replies}
	harness.RequireNoError(t, chromium.Start())
	commands.Close()
	replies.Close()
	t.Cleanup(func() {
		commandWriter.Close() // Chromium exits when the pipe closes
		_ = chromium.Wait()
		replyReader.Close()
		_ = os.RemoveAll(profile) // a helper process may still be writing there
	})

	b := &browser{t: t, commandWriter: commandWriter, replyReader: bufio.NewReader(replyReader)}
	var tab struct{ TargetID, SessionID string }
	b.sendCommand("Target.createTarget", params{"url": "about:blank"}, &tab)
	b.sendCommand("Target.attachToTarget", params{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Runtime", "Log", "Network"} {
		b.sendCommand(domain+".enable", nil, nil)
	}
	b.setViewport(1280, 900)
	return b
}

func (b *browser) sendCommand(method string, parameters params, result any) {
	b.t.Helper()
	b.id++
	request, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  params `json:"params,omitempty"`
	}{b.id, b.session, method, parameters})
	harness.RequireNoError(b.t, err)
	_, err = b.commandWriter.Write(append(request, 0))
	harness.RequireNoError(b.t, err)
	for {
		message := b.readMessage()
		if message.Error != nil {
			b.t.Fatalf("%s: %s", method, message.Error)
		} else if message.ID == b.id {
			if result != nil {
				harness.RequireNoError(b.t, json.Unmarshal(message.Result, result))
			}
			return
		}
	}
}

type message struct {
	ID                    int
	Method                string
	Params, Result, Error json.RawMessage
}

func (b *browser) readMessage() (m message) {
	b.t.Helper()
	text, err := b.replyReader.ReadBytes(0)
	harness.RequireNoError(b.t, err)
	harness.RequireNoError(b.t, json.Unmarshal(text[:len(text)-1], &m))
	switch m.Method {
	case "Page.javascriptDialogOpening":
		b.t.Fatalf("the page opened a dialog: %s", m.Params)
	case "Network.requestWillBeSent":
		if !strings.Contains(string(m.Params), `"request":{"url":"file://`) {
			b.pageErrors = append(b.pageErrors, string(m.Params))
		}
	case "Runtime.exceptionThrown", "Log.entryAdded":
		b.pageErrors = append(b.pageErrors, string(m.Params))
	}
	return m
}

// openPage shows a page, and waits until it has rendered.
func (b *browser) openPage(file string) {
	b.t.Helper()
	b.sendCommand("Page.navigate", params{"url": (&url.URL{Scheme: "file", Path: file}).String()}, nil)
	for b.evalScript(`location.protocol == "file:" && !!document.querySelector("nav a")`) != true {
		if len(b.pageErrors) > 0 {
			b.t.Fatal(b.pageErrors)
		}
		b.evalScript(`new Promise((done) => setTimeout(done, 20))`)
	}
}

// evalScript returns the value of a script in the page, after awaiting it.
func (b *browser) evalScript(script string) any {
	b.t.Helper()
	var reply struct {
		Result           struct{ Value any }
		ExceptionDetails json.RawMessage
	}
	if b.sendCommand("Runtime.evaluate", params{"expression": script, "awaitPromise": true, "returnByValue": true}, &reply); reply.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", script, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

func quoteJSON(text string) string {
	literal, _ := json.Marshal(text)
	return string(literal)
}

// getTexts returns the text of each element that a selector matches.
func (b *browser) getTexts(selector string) (texts []string) {
	b.t.Helper()
	for _, text := range b.evalScript(`[...document.querySelectorAll(` + quoteJSON(selector) + `)].map((e) => e.textContent)`).([]any) {
		texts = append(texts, text.(string))
	}
	return texts
}

// followLink clicks the first link that has some text, and waits for the view that it leads to.
func (b *browser) followLink(text string) {
	b.t.Helper()
	b.evalScript(`new Promise((done) => {
		addEventListener("hashchange", () => done(), { once: true });
		[...document.links].find((a) => a.textContent.includes(` + quoteJSON(text) + `) && a.hash != location.hash).click();
	})`)
}

// typeQuery types a query over the one in the search box.
func (b *browser) typeQuery(query string) {
	b.t.Helper()
	b.evalScript(`{ const box = document.querySelector("input"); box.focus(); box.select(); }`)
	b.sendCommand("Input.insertText", params{"text": query}, nil)
}

func (b *browser) selectOption(menu, value string) {
	b.t.Helper()
	b.evalScript(`{ const menu = document.getElementsByName(` + quoteJSON(menu) + `)[0]; menu.value = ` + quoteJSON(value) + `; menu.dispatchEvent(new Event("input")); }`)
}

func (b *browser) setViewport(width, height int) {
	b.sendCommand("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
}

func (b *browser) setColorScheme(name string) {
	b.sendCommand("Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": name}}}, nil)
}

// saveScreenshot saves the view in the directory GHA_SCREENSHOTS, if that is set.
func (b *browser) saveScreenshot(name string) {
	b.t.Helper()
	if dir := os.Getenv("GHA_SCREENSHOTS"); dir != "" {
		var shot struct{ Data []byte }
		b.sendCommand("Page.captureScreenshot", nil, &shot)
		harness.RequireNoError(b.t, os.WriteFile(filepath.Join(dir, name+".png"), shot.Data, 0o666))
	}
}
