package simulator

import (
	"hash/maphash"
	"slices"
	"sync"

	"k8s.io/utils/lru"
)

const (
	bytesPerToken  = 4
	tokensPerBlock = 16
	bytesPerBlock  = bytesPerToken * tokensPerBlock
)

func countTokens(text string) int {
	return (len(text) + bytesPerToken - 1) / bytesPerToken
}

// prefixCache works as vLLM's does: whole blocks, each known by a hash of all that leads up to its end.
type prefixCache struct {
	seed     maphash.Seed
	capacity int // in blocks

	mu     sync.Mutex
	blocks *lru.Cache
}

func newPrefixCache(tokens int) *prefixCache {
	capacity := tokens / tokensPerBlock
	return &prefixCache{seed: maphash.MakeSeed(), capacity: capacity, blocks: lru.New(capacity)}
}

// read caches a prompt, and returns how many of its tokens were cached before.
func (c *prefixCache) read(prompt string) (cached int) {
	if c.capacity == 0 {
		return 0
	}
	var hash maphash.Hash
	hash.SetSeed(c.seed)
	var keys []uint64
	for ; len(prompt) >= bytesPerBlock; prompt = prompt[bytesPerBlock:] {
		_, _ = hash.WriteString(prompt[:bytesPerBlock])
		keys = append(keys, hash.Sum64())
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range keys {
		if _, ok := c.blocks.Get(key); !ok {
			break
		}
		cached += tokensPerBlock
	}
	// Backwards, so that a prompt's end is evicted before its beginning.
	for _, key := range slices.Backward(keys) {
		c.blocks.Add(key, nil)
	}
	return cached
}

func (c *prefixCache) usage() float64 {
	return float64(c.blocks.Len()) / float64(max(1, c.capacity))
}

func (c *prefixCache) reset() { c.blocks.Clear() }
