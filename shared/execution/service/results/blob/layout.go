package blob

import (
	"encoding/base64"
	"strconv"
)

// The toolkit's block ids are base64 of 48 characters, which end in the block's number.
const (
	numberedIDBytes = 48
	numberDigits    = 6

	maxStride = 4000 << 20 // Azure's largest block
)

// A blockGrid predicts the final offset of equally sized blocks from their numbers. It disables itself at the
// first block that does not fit.
type blockGrid struct {
	stride      int64
	usedNumbers map[uint64]bool
	isDisabled  bool
}

// chooseOffset returns the predicted offset of a block, or else end, which is after every other block.
func (g *blockGrid) chooseOffset(id string, size, end int64) int64 {
	if g.usedNumbers == nil {
		g.stride, g.usedNumbers = size, map[uint64]bool{}
	}
	number, ok := parseBlockNumber(id)
	g.isDisabled = g.isDisabled || !ok || size > g.stride || size > maxStride || g.usedNumbers[number]
	if g.isDisabled {
		return end
	}
	g.usedNumbers[number] = true
	return int64(number) * g.stride
}

func parseBlockNumber(id string) (uint64, bool) {
	text, err := base64.StdEncoding.DecodeString(id)
	if err != nil || len(text) != numberedIDBytes {
		return 0, false
	}
	number, err := strconv.ParseUint(string(text[numberedIDBytes-numberDigits:]), 10, 32)
	return number, err == nil && number < maxBlocks
}
