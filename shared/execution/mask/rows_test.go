package mask

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// countVisibleDigits returns how many of the digits [first, end) of rows appear in masked, which has one line for each row.
func countVisibleDigits(t *testing.T, rows, masked []string, first, end int) (count int) {
	for index, row := range rows {
		before, rest, isMasked := strings.Cut(masked[index], Replacement)
		after := rest[strings.LastIndex(rest, "*")+1:]
		if !strings.HasPrefix(row, before) || !strings.HasSuffix(row, after) {
			t.Fatalf("row %q became %q", row, masked[index])
		}
		for column := range len(row) {
			if first <= column && column < end && (!isMasked || column < len(before) || column >= len(row)-len(after)) {
				count++
			}
		}
		first -= len(row)
		end -= len(row)
	}
	return count
}

func TestStream_MasksSecretAcrossBase64Fold(t *testing.T) {
	const alphabet = "hunter2-Zq8_xW4.pL9!vB3#nM7$cX1%kJ5^dF0&gH6*sA+eR/tY=uI?oP<lK>mN"
	for _, secretSize := range []int{7, 8, 11, 16, 24, 25, 40, 64} {
		secret := alphabet[:secretSize]
		masker := newMasker(secret)
		for _, width := range []int{60, 64, 70, 72, 76, 80} {
			for offset := range 66 {
				var rows []string
				for row := range slices.Chunk([]byte(encodeBase64(strings.Repeat("u", offset)+secret+"@host")), width) {
					rows = append(rows, string(row))
				}
				for _, format := range [][2]string{{"", "\n"}, {"    ", "\n"}, {"[worker.log] | ", "\n"}, {`  "`, "\",\n"}} {
					prefix, suffix := format[0], format[1]
					together := masker.MaskOutput(prefix + strings.Join(rows, suffix+prefix) + suffix)
					stream, separate := masker.NewStream(), ""
					for _, row := range rows {
						separate += string(stream.Mask([]byte(prefix + row + suffix)))
					}
					for maxVisible, output := range map[int]string{0: together, minPrefixDigits - 1: separate} {
						masked := strings.Split(output[len(prefix):len(output)-len(suffix)], suffix+prefix)
						if visible := countVisibleDigits(t, rows, masked, (offset*8+5)/6, (offset+secretSize)*8/6); visible > maxVisible {
							t.Fatalf("%q at offset %d: expected at most %d visible digits, got %d:\n%s", secret, offset, maxVisible, visible, output)
						}
					}
				}
			}
		}
	}
}

func TestMasker_FindsSecretAcrossOtherSeparators(t *testing.T) {
	digits := encodeBase64(strings.Repeat("u", 54) + "pass12\n")
	masker := newMasker("pass12")
	for _, separator := range []string{" ", "\n", `\n`, "\n+ read -r row\n+ echo "} {
		if actual, expected := masker.MaskString(digits[:76]+separator+digits[76:]), digits[:72]+Replacement+separator+Replacement; actual != expected {
			t.Errorf("expected %q, got %q", expected, actual)
		}
	}
}

func TestStream_KeepsUnrelatedBase64(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	stream := newMasker("hunter22", "ghs_0123456789abcdefghijklmnopqrstuvwxyz").NewStream()
	for range 2000 {
		content := make([]byte, 57)
		_, _ = random.Read(content)
		row := encodeBase64(string(content)) + "\n"
		if actual := string(stream.Mask([]byte(row))); actual != row {
			t.Errorf("expected %q, got %q", row, actual)
		}
	}
}

func BenchmarkStream_OrdinaryLog(b *testing.B) {
	var log []byte
	for line := range 600 {
		log = fmt.Appendf(log, "%-99s\n", fmt.Sprintf("[%06d] compiling pkg/module%d/file_%x.go with flags -O2 -Wall: ok", line, line%97, line*7919))
	}
	stream := newMasker("secret-value-000001").NewStream()
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		stream.Mask(log)
	}
}
