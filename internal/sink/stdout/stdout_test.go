package stdout

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/sink"
)

// newSink returns one for which each change is a notice, a record and a tombstone.
func newSink(t *testing.T, output io.Writer) *Sink {
	t.Helper()
	value := plan.Node{Schema: plan.Required(plan.String), Expr: plan.Column{Image: plan.After}}
	return &Sink{
		Output: output, Format: json.Format{}, PositionFile: filepath.Join(t.TempDir(), "position.json"),
		Planner: func(plan.Variant) ([]plan.Shape, error) {
			return []plan.Shape{{Value: value, Notice: true}, {Value: value}, {}}, nil
		},
	}
}

func batchOf(texts ...string) *change.Batch {
	batch, table := change.NewBatch(), &change.Table{Columns: []change.Column{{Name: "text"}}}
	for _, text := range texts {
		batch.Changes = append(batch.Changes, change.Change{Table: table, Op: change.Create, After: batch.StartRow()})
		batch.Append(change.Bytes([]byte(text)))
	}
	return batch
}

func open(t *testing.T, s *Sink, want string) sink.Writer {
	t.Helper()
	writer, stored, err := s.Open(t.Context())
	if err != nil || string(stored) != want {
		t.Fatalf("opened at %s, want %s: %v", stored, want, err)
	}
	t.Cleanup(writer.Close)
	return writer
}

func TestEachValueIsOneLineAndOnlyACommitMovesThePosition(t *testing.T) {
	var output bytes.Buffer
	s := newSink(t, &output)
	writer := open(t, s, "")
	err := errors.Join(writer.Write(t.Context(), batchOf("a", "b\nc")), writer.Commit(t.Context(), []byte(`{"at":2}`)),
		writer.Write(t.Context(), batchOf("d")))
	if want := `"a"` + "\n" + `"b\nc"` + "\n" + `"d"` + "\n"; err != nil || output.String() != want {
		t.Errorf("printed %q, want %q: %v", &output, want, err)
	}
	if _, _, err := s.Open(t.Context()); err == nil {
		t.Error("a second writer was let in")
	}
	writer.Close()
	open(t, s, `{"at":2}`)
}

func TestDamagedPositionStopsUntilItIsRemoved(t *testing.T) {
	s := newSink(t, io.Discard)
	if err := os.WriteFile(s.PositionFile, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, _, err := s.Open(t.Context()); err == nil || !strings.Contains(err.Error(), s.PositionFile) {
		t.Errorf("got %v", err)
	}
	if err := s.SetCheckpoint(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	open(t, s, "")
}

func TestStalledReaderDoesNotHoldUpAStop(t *testing.T) {
	reader, output := io.Pipe()
	defer reader.Close()
	ctx, stop := context.WithCancel(t.Context())
	stop()
	if err := open(t, newSink(t, output), "").Write(ctx, batchOf("a")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
