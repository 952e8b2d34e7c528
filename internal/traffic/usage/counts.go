package usage

import (
	"encoding/binary"
	"maps"
	"slices"

	"infergate/ent"
	"infergate/internal/traffic"
)

// counts is what usage adds up.
type counts struct {
	// numbers is indexed by the constants below, whose order is part of the stored format.
	numbers     [6]int64
	firstTokens traffic.Histogram
}

const (
	requests = iota
	failedOrRefused
	promptTokens
	cachedTokens
	completionTokens
	estimatedTokens
)

func countsOfTotals(t *traffic.Totals) counts {
	return counts{[...]int64{t.Requests, t.Failures + t.Refusals, t.PromptTokens, t.CachedTokens, t.CompletionTokens, t.EstimatedTokens}, t.FirstToken}
}

func countsOfRow(row *ent.Usage) counts {
	c := counts{numbers: [...]int64{row.Requests, row.Errors, row.PromptTokens, row.CachedTokens, row.CompletionTokens, row.EstimatedTokens}}
	for packed := row.FirstTokenBuckets; len(packed) >= 2; packed = packed[2:] {
		c.addToBucket(int(packed[0]), packed[1])
	}
	return c
}

// add adds the other counts, or takes them away if sign is -1.
func (c *counts) add(other counts, sign int64) {
	for i, n := range other.numbers {
		c.numbers[i] += sign * n
	}
	for bucket, n := range other.firstTokens {
		c.addToBucket(bucket, sign*n)
	}
}

func (c *counts) addToBucket(bucket int, n int64) {
	if c.firstTokens == nil {
		c.firstTokens = traffic.Histogram{}
	}
	c.firstTokens[bucket] += n
}

// buckets lists the number and then the count of each bucket that has any.
func (c *counts) buckets() []int64 {
	packed := make([]int64, 0, 2*len(c.firstTokens))
	for _, bucket := range slices.Sorted(maps.Keys(c.firstTokens)) {
		if n := c.firstTokens[bucket]; n != 0 {
			packed = append(packed, int64(bucket), n)
		}
	}
	return packed
}

// encode returns the counts as a sum stores them. One column reads several times as fast as seven.
func (c *counts) encode() (encoded []byte) {
	for _, n := range append(c.numbers[:], c.buckets()...) {
		encoded = binary.AppendVarint(encoded, n)
	}
	return encoded
}

func (c *counts) addEncoded(encoded []byte) {
	next := func() int64 {
		n, size := binary.Varint(encoded)
		if size <= 0 {
			size = len(encoded)
		}
		encoded = encoded[size:]
		return n
	}
	for i := range c.numbers {
		c.numbers[i] += next()
	}
	for len(encoded) > 0 {
		c.addToBucket(int(next()), next())
	}
}
