package containerspec

import (
	"fmt"
	"strconv"
	"time"

	"github.com/docker/go-units"
)

// parseSize parses a byte count in Docker's syntax, such as 512m or 1.5GiB. Units are powers of 1024.
func parseSize(text string) (int64, error) {
	size, err := units.RAMInBytes(text)
	if err != nil || size < 0 || size >= 1<<62 {
		return 0, fmt.Errorf("%q is not a size such as 512m or 2g", text)
	}
	return size, nil
}

func parseCount[T int | int64](text string) (T, error) {
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	return T(n), nil
}

func allowUnlimited(parse func(string) (int64, error)) func(string) (int64, error) {
	return func(text string) (int64, error) {
		if text == "-1" {
			return -1, nil
		}
		return parse(text)
	}
}

func parseCPUs(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !(n >= 0 && n <= 1<<20) {
		return 0, fmt.Errorf("%q is not a number of CPUs", text)
	}
	return n, nil
}

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%q is not a duration such as 10s", text)
	}
	return d, nil
}

func parseBool(text string) (bool, error) {
	b, err := strconv.ParseBool(text)
	if err != nil {
		return false, fmt.Errorf("%q is not true or false", text)
	}
	return b, nil
}

func parseNamespace(text string) (host bool, err error) {
	if text != "host" && text != "private" {
		return false, fmt.Errorf("%q is not supported, only host and private", text)
	}
	return text == "host", nil
}

// A Ulimit is a resource limit of the container's processes; -1 is none.
type Ulimit struct {
	Name string `json:"name"`
	Soft int64  `json:"soft"`
	Hard int64  `json:"hard"`
}

func (s *Spec) addUlimit(entry string) error {
	limit, err := units.ParseUlimit(entry)
	if err != nil || min(limit.Soft, limit.Hard) < -1 {
		return fmt.Errorf("%q is not NAME=SOFT[:HARD]", entry)
	}
	s.Ulimits = append(s.Ulimits, Ulimit{Name: limit.Name, Soft: limit.Soft, Hard: limit.Hard})
	return nil
}
