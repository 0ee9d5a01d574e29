package server

import "testing"

func TestHasOwnerExited(t *testing.T) {
	self := getCurrentOwner()
	for name, test := range map[string]struct {
		label    string
		expected bool
	}{
		"this process":        {self.String(), false},
		"reused PID":          {owner{self.bootID, self.namespace, self.pid, "1"}.String(), true},
		"unused PID":          {owner{self.bootID, self.namespace, "99999999", "1"}.String(), true},
		"earlier boot":        {owner{"earlier-boot", self.namespace, self.pid, self.startTime}.String(), true},
		"other PID namespace": {owner{self.bootID, "pid:[1]", "99999999", "1"}.String(), false},
		"malformed label":     {"malformed", false},
	} {
		if actual := hasOwnerExited(test.label, self); actual != test.expected {
			t.Errorf("%s: expected %v, got %v", name, test.expected, actual)
		}
	}
}
