package main

import (
	"cmp"
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const preamble = `The programs in bin/ include the Go modules named below. The source of each is
available from the Go module proxy, under its name and version. They also include
Go's runtime and standard library, whose terms are those of golang.org/x/sys.
`

var (
	noticeFile      = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|notice|patents)([-_.].*)?$`)
	uppercaseLetter = regexp.MustCompile(`[A-Z]`)
)

// collectNotices returns the licences and notices of every module that the programs in bin link, each text once.
func collectNotices(bin string) (string, error) {
	modules, err := listLinkedModules(bin)
	if err != nil {
		return "", err
	}
	cache, err := exec.Command("go", "env", "GOMODCACHE").Output()
	if err != nil {
		return "", err
	}
	var texts []string
	pathsByText := map[string][]string{}
	for _, module := range modules {
		// The cache escapes an uppercase letter as ! and its lowercase form.
		dir := filepath.Join(strings.TrimSpace(string(cache)), strings.ToLower(uppercaseLetter.ReplaceAllString(module, "!$0")))
		found, err := readModuleNotices(os.DirFS(dir))
		if err != nil {
			return "", fmt.Errorf("%s: %w", dir, err)
		} else if len(found) == 0 {
			return "", fmt.Errorf("%s has no licence file", module)
		}
		for _, name := range slices.Sorted(maps.Keys(found)) {
			if pathsByText[found[name]] == nil {
				texts = append(texts, found[name])
			}
			pathsByText[found[name]] = append(pathsByText[found[name]], module+"/"+name)
		}
	}
	var out strings.Builder
	out.WriteString(preamble)
	for _, text := range texts {
		fmt.Fprintf(&out, "\n%[1]s\n%[2]s\n%[1]s\n\n%[3]s\n", strings.Repeat("=", 80), strings.Join(pathsByText[text], "\n"), text)
	}
	return out.String(), nil
}

// listLinkedModules returns the PATH@VERSION of each module, other than our own, that a program in bin was built from.
func listLinkedModules(bin string) ([]string, error) {
	programs, err := os.ReadDir(bin)
	if err != nil {
		return nil, err
	}
	modules := map[string]bool{}
	for _, program := range programs {
		info, err := buildinfo.ReadFile(filepath.Join(bin, program.Name()))
		if err != nil {
			return nil, err
		}
		for _, module := range info.Deps {
			if source := cmp.Or(module.Replace, module); !strings.HasPrefix(module.Path, "github.com/gha-project/gha") {
				modules[source.Path+"@"+source.Version] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(modules)), nil
}

// readModuleNotices returns the texts in a module by their paths. Vendored code has its own in subdirectories.
func readModuleNotices(module fs.FS) (map[string]string, error) {
	found := map[string]string{}
	return found, fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && entry.Name() == "testdata":
			return fs.SkipDir
		case !entry.IsDir() && noticeFile.MatchString(entry.Name()) && path.Ext(name) != ".go":
			var text []byte
			text, err = fs.ReadFile(module, name)
			found[name] = strings.Trim(string(text), "\r\n")
		}
		return err
	})
}
