package backfill

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

const ledgerVersion = "1:"

// ledger is all that a backfill stores.
type ledger struct {
	// Debts are paid in order.
	Debts  []*debt `json:"debts,omitempty"`
	Paused bool    `json:"paused,omitempty"`
	// Copies are made in order, and before any debt is paid.
	Copies []*blockingCopy `json:"copies,omitempty"`
	// Signals came in the stream, and have yet to be acted on.
	Signals []Command `json:"signals,omitempty"`
	Offset  string    `json:"offset,omitempty"`
}

type blockingCopy struct {
	ID      string            `json:"id,omitempty"`
	Queries map[string]string `json:"queries,omitempty"`
	Resync  bool              `json:"resync,omitempty"`
	// Mends is set if nobody asked for it, but the sink is wrong without it.
	Mends bool `json:"mends,omitempty"`
}

// debt is what is left to read of one table.
type debt struct {
	Table   string `json:"table"`
	TableID uint64 `json:"tableId,omitempty"`
	// Asked is set if a command made the debt. Otherwise the source did, and the sink's table is incomplete without it.
	Asked  bool   `json:"asked,omitempty"`
	ID     string `json:"id,omitempty"`
	Filter string `json:"filter,omitempty"`
	Order  string `json:"order,omitempty"`
	Rate   int    `json:"rate,omitempty"`

	From change.Cursor `json:"from,omitzero"`
	// Scanned is set once the cursor has reached the end, and only Keys are left.
	Scanned bool   `json:"scanned,omitempty"`
	Keys    keySet `json:"keys,omitzero"`
	Rows    int64  `json:"rows,omitempty"`

	// located is set while the table is believed to go by its name. The estimate is from when that was checked.
	located  bool
	estimate int64
	// failed is set if the last read did.
	failed bool
}

func (d *debt) begun() bool { return d.From != change.Cursor{} || d.Scanned }

// shifting reports whether an update that keeps its row's key may still move the row behind the cursor.
func (d *debt) shifting() bool { return !d.Scanned && (d.From.Physical || d.Order != "") }

func (d *debt) concerns(table *change.Table) bool {
	return d.TableID != 0 && d.TableID == table.ID || d.Table == table.String()
}

func (d *debt) status() TableStatus {
	return TableStatus{Table: d.Table, ID: d.ID, Filter: d.Filter, Rows: d.Rows, Estimate: d.estimate}
}

// keySet holds keys, each a list of values, that have to be read again.
type keySet struct {
	// noted says how many windows had opened when each key was last added. Only a later one settles it.
	noted map[string]int
	bytes int
}

func (k *keySet) add(key []byte, opened int) {
	if k.noted == nil {
		k.noted = map[string]int{}
	}
	if !k.has(key) {
		k.bytes += len(key)
	}
	k.noted[string(key)] = opened
}

func (k *keySet) has(key []byte) bool {
	_, found := k.noted[string(key)]
	return found
}

func (k *keySet) settle(key string, window int) {
	if opened, found := k.noted[key]; found && opened < window {
		delete(k.noted, key)
		k.bytes -= len(key)
	}
}

func (k *keySet) sorted() []string { return slices.Sorted(maps.Keys(k.noted)) }

func (k *keySet) IsZero() bool { return len(k.noted) == 0 }

func (k *keySet) MarshalJSON() ([]byte, error) {
	var keys [][]byte
	for _, key := range k.sorted() {
		keys = append(keys, []byte(key))
	}
	return json.Marshal(keys)
}

func (k *keySet) UnmarshalJSON(text []byte) error {
	var keys [][]byte
	err := json.Unmarshal(text, &keys)
	for _, key := range keys {
		k.add(key, 0)
	}
	return err
}

func (l *ledger) owes() bool { return len(l.Debts)+len(l.Copies)+len(l.Signals) > 0 }

func (l *ledger) tables() []string {
	names := make([]string, len(l.Debts))
	for i, debt := range l.Debts {
		names[i] = debt.Table
	}
	return names
}

// encode returns the text of the checkpoint's member, which is empty if there is nothing to store.
func (l *ledger) encode() string {
	if !l.owes() && l.Offset == "" {
		return ""
	}
	return ledgerVersion + string(source.Pack(l))
}

// Position returns the source's own part of a stored checkpoint, and the tables that the sink does not have in full yet.
func Position(stored change.Checkpoint) (position change.Checkpoint, incomplete []string, err error) {
	position, found, err := split(stored)
	for _, debt := range found.Debts {
		if !debt.Asked {
			incomplete = append(incomplete, debt.Table)
		}
	}
	return position, incomplete, err
}

// Owed reports whether a stored checkpoint has any copying left to do, or may have.
func Owed(stored change.Checkpoint) bool {
	_, found, err := split(stored)
	return err != nil || found.owes()
}

func split(stored change.Checkpoint) (change.Checkpoint, ledger, error) {
	// An offset that was edited by hand may have spaces in it.
	var compact bytes.Buffer
	if json.Compact(&compact, stored) != nil {
		return stored, ledger{}, nil //nolint:nilerr // It is for the source to say what is wrong with it.
	}
	position, text := change.BackfillMember.Cut(compact.Bytes())
	if text == "" {
		return stored, ledger{}, nil
	}
	found, err := decode(text)
	if err != nil {
		return nil, ledger{}, fault.Operator.Errorf("the stored position's rowtide_backfill cannot be read: %w; if a later version "+
			"of Rowtide wrote it, run that; otherwise remove it from the offset, and resync", err)
	}
	return position, found, nil
}

func decode(text string) (ledger, error) {
	packed, known := strings.CutPrefix(text, ledgerVersion)
	if !known {
		return ledger{}, errors.New("its version is unknown")
	}
	return source.Unpack[ledger](change.Attachment(packed))
}
