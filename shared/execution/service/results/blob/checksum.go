package blob

import "hash/crc32"

// updateChecksum extends a CRC-32C with chunk. MakeTable builds the table once, on first use.
func updateChecksum(checksum uint32, chunk []byte) uint32 {
	return crc32.Update(checksum, crc32.MakeTable(crc32.Castagnoli), chunk)
}

// combineChecksums returns the CRC-32C of two concatenated byte strings from the CRC-32C of each.
// Appending a byte multiplies the CRC of the first string by x⁸.
func combineChecksums(first, second uint32, secondSize int64) uint32 {
	factor := uint32(1) << (31 - 8) // x⁸
	for ; secondSize > 0; secondSize >>= 1 {
		if secondSize&1 != 0 {
			first = multiplyPolynomials(first, factor)
		}
		factor = multiplyPolynomials(factor, factor)
	}
	return first ^ second
}

// multiplyPolynomials multiplies over GF(2), modulo the Castagnoli polynomial. The highest bit is the coefficient of x⁰.
func multiplyPolynomials(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 31)
		b = (b >> 1) ^ (crc32.Castagnoli * (b & 1))
	}
	return product
}
