package offsetfile

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"testing"
)

// written came from Java's ObjectOutputStream. Besides two positions it holds a removed one.
//
//go:embed testdata/connect.offsets
var written []byte

func TestReadsWhatJavaWrote(t *testing.T) {
	positions, err := Parse(written)
	const want = `[{stock {"server":"stock"} {"lsn":7}} ` +
		`{shop {"server":"shop"} {"lsn":24023128,"txId":555,"ts_usec":1700000000000000}}]`
	if got := fmt.Sprintf("%s", positions); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestReadsEntriesInOlderEnvelopes(t *testing.T) {
	position, err := parseEntry([]byte(`{"schema":null,"payload":["shop",{"server":"a"}]}`), []byte(`{"lsn":7}`))
	if got := fmt.Sprintf("%s", position); err != nil || got != `{shop {"server":"a"} {"lsn":7}}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestFileCutAnywhereIsRefused(t *testing.T) {
	for length := 1; length < len(written); length++ {
		if positions, err := Parse(written[:length]); err == nil {
			t.Errorf("the first %d bytes gave %s", length, positions)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(written)
	f.Fuzz(func(t *testing.T, content []byte) {
		positions, _ := Parse(content)
		for _, position := range positions {
			if !json.Valid(position.Partition) || !json.Valid(position.Offset) {
				t.Errorf("got %s", position)
			}
		}
	})
}
