package json

// cacheSize bounds the keys of one cache, in bytes. What is made from a key takes memory in proportion to it.
const cacheSize = 2 << 20

// cache remembers what has been made from some text. A full one starts again. The zero cache is empty.
type cache[T any] struct {
	entries map[string]T
	size    int
}

func (c *cache[T]) get(key []byte) (T, bool) {
	value, found := c.entries[string(key)]
	return value, found
}

func (c *cache[T]) put(key string, value T) {
	const entrySize = 1 << 10
	if c.entries == nil || c.size > cacheSize {
		*c = cache[T]{entries: map[string]T{}}
	}
	c.entries[key] = value
	c.size += entrySize + len(key)
}
