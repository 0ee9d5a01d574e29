package workflow

import (
	"fmt"
	"testing"
)

func TestKeySetOfAnySize(t *testing.T) {
	var keys keySet
	for line := range 20 {
		if _, isDuplicate := keys.addKey(fmt.Sprint("key", line), line); isDuplicate {
			t.Errorf("key%d is a duplicate before it is added", line)
		}
		for earlier := range line + 1 {
			if first, isDuplicate := keys.addKey(fmt.Sprint("KEY", earlier), 100); !isDuplicate || first != earlier {
				t.Errorf("among %d keys, KEY%d: got line %d, %t", line+1, earlier, first, isDuplicate)
			}
		}
	}
}
