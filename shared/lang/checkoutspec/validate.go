package checkoutspec

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// InputError is an input whose value cannot be used.
type InputError struct {
	Input string
	Err   error
}

func (e *InputError) Error() string { return fmt.Sprintf("checkout input %q: %v", e.Input, e.Err) }
func (e *InputError) Unwrap() error { return e.Err }

// ErrSSHKey is the denial of ssh-key by policy.
var ErrSSHKey = errors.New("SSH keys are not allowed by the operator's policy; use token instead")

// Validate returns an error for each input that is invalid for every event. Empty inputs are valid.
func (in Inputs) Validate(allowSSHKey bool) (errs []*InputError) {
	validateInput := func(input, value string, validate func(string) error) {
		if value == "" {
			return
		}
		if err := validate(value); err != nil {
			errs = append(errs, &InputError{input, err})
		}
	}
	validateInput("repository", in.Repository, ValidateRepository)
	validateInput("ref", in.Ref, ValidateRef)
	validateInput("path", in.Path, validatePath)
	validateInput("github-server-url", in.ServerURL, func(text string) error {
		_, err := ParseServerURL(text)
		return err
	})
	validateInput("ssh-user", in.SSHUser, validateSSHUser)
	if in.SSHKey != "" && !allowSSHKey {
		errs = append(errs, &InputError{"ssh-key", ErrSSHKey})
	}
	return errs
}

// ValidateRepository returns an error unless repository is OWNER/NAME.
func ValidateRepository(repository string) error {
	if owner, name, _ := strings.Cut(repository, "/"); !isValidName(owner) || !isValidName(name) {
		return fmt.Errorf("%q is not of the form OWNER/NAME", repository)
	}
	return nil
}

func validateSSHUser(user string) error {
	if !isValidName(user) || user[0] == '-' {
		return fmt.Errorf("%q is not a user name", user)
	}
	return nil
}

func isValidName(text string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return text != "" && text != "." && text != ".." && strings.Trim(text, allowed) == ""
}

// ValidateRef rejects a ref that Git would parse as an option, a refspec or a revision expression.
func ValidateRef(ref string) error {
	isSpecial := func(r rune) bool { return r <= ' ' || r == 0x7f || strings.ContainsRune(`~^:?*[\`, r) }
	if strings.HasPrefix(ref, "-") || strings.ContainsFunc(ref, isSpecial) || strings.Contains(ref, "..") || strings.Contains(ref, "@{") {
		return fmt.Errorf("%q is not the name of a branch, tag or commit", ref)
	}
	return nil
}

// validatePath applies the rules that need no file system, identically on every platform.
func validatePath(path string) error {
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		if name == ".." {
			return fmt.Errorf(`%q must not contain ".."`, path)
		}
		// Windows ignores a stream name and trailing dots and spaces, and has 8.3 short names.
		name, _, _ = strings.Cut(strings.ToLower(name), ":")
		name = strings.TrimRight(name, ". ")
		if name == ".git" || name == "git~1" {
			return fmt.Errorf(`%q must not contain ".git"`, path)
		}
	}
	return nil
}

// ParseServerURL keeps only the scheme and host, as the stock action does.
func ParseServerURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" || strings.Contains(parsed.Host, "*") {
		return nil, errors.New("expected https://HOST") // text is omitted because it can hold a password
	}
	return &url.URL{Scheme: parsed.Scheme, Host: strings.TrimSuffix(strings.ToLower(parsed.Host), ":443")}, nil
}
