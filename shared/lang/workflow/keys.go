package workflow

import "strings"

// A keySet detects duplicate keys in a mapping, ignoring case. Nearly all mappings fit in its inline array.
type keySet struct {
	inline   [8]seenKey
	count    int
	overflow map[string]int // lines, by lower-case name
}

type seenKey struct {
	name string
	line int
}

// addKey adds name to s. If it is a duplicate, addKey returns the line of its first occurrence.
func (s *keySet) addKey(name string, line int) (first int, isDuplicate bool) {
	for _, k := range s.inline[:s.count] {
		if strings.EqualFold(k.name, name) {
			return k.line, true
		}
	}
	if s.count < len(s.inline) {
		s.inline[s.count], s.count = seenKey{name, line}, s.count+1
		return 0, false
	}
	if s.overflow == nil {
		s.overflow = map[string]int{}
	}
	name = strings.ToLower(name)
	if first, isDuplicate = s.overflow[name]; !isDuplicate {
		s.overflow[name] = line
	}
	return first, isDuplicate
}
