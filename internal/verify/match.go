package verify

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"unsafe"
)

const (
	// mostMatched bounds the bytes of entries that are matched at once. A larger part is read several times.
	mostMatched = 8 << 20
	// mostSuspects bounds the keys that are settled at once.
	mostSuspects = 2000
)

// balance is what the source has under a key, less what the copy has.
type balance struct {
	key, origin []byte
	rows        int
	digests     uint64
	// atSource counts the source's rows alone.
	atSource int
}

// books holds the balances of some keys, in memory that is used again for the next.
type books struct {
	places   map[string]int
	balances []balance
	text     []byte
}

func (b *books) reset() {
	clear(b.places)
	b.balances, b.text = b.balances[:0], b.text[:0]
}

func (b *books) enter(e entry, rows int) {
	place, found := b.places[string(e.key)]
	if !found {
		key, origin := b.keep(e.key), b.keep(e.origin)
		place, b.balances = len(b.balances), append(b.balances, balance{key: key, origin: origin})
		b.places[unsafe.String(&key[0], len(key))] = place
	}
	b.balances[place].rows += rows
	b.balances[place].atSource += max(rows, 0)
	b.balances[place].digests += uint64(rows) * e.number
}

func (b *books) keep(data []byte) []byte {
	b.text = append(b.text, data...)
	return b.text[len(b.text)-len(data):]
}

// match settles each key whose entries do not cancel out.
func (r *run) match(ctx context.Context, expected, found *spill) error {
	b := books{places: map[string]int{}}
	var suspects []*suspect
	for part := range partCount {
		shares := uint64(1 + max(expected.parts[part].size, found.parts[part].size)/mostMatched)
		for share := range shares {
			b.reset()
			enter := func(side *spill, rows int) error {
				return side.each(part, func(e entry) {
					if shares == 1 || maphash.Bytes(r.seed, e.key)/partCount%shares == share {
						b.enter(e, rows)
					}
				})
			}
			if err := cmp.Or(enter(expected, 1), enter(found, -1)); err != nil {
				return err
			}
			for i := range b.balances {
				if suspects = r.suspect(suspects, &b.balances[i]); len(suspects) < mostSuspects {
					continue
				}
				if err := r.settle(ctx, suspects); err != nil {
					return err
				}
				suspects = nil
			}
		}
	}
	return r.settle(ctx, suspects)
}

func (r *run) suspect(suspects []*suspect, b *balance) []*suspect {
	if b.rows == 0 && b.digests == 0 {
		return suspects
	}
	t := r.targetOf(b.key)
	if t.held == nil || t.obstacle != "" || t.keepsDeleted && (len(b.origin) == 0 || t.keyless() && b.rows < 0) {
		return suspects
	}
	if b.atSource > 1 && !t.keyless() {
		t.leaveOpen(sharedKey)
		return suspects
	}
	return append(suspects, &suspect{target: t, id: string(b.key), origin: slices.Clone(b.origin), lacking: b.rows})
}
