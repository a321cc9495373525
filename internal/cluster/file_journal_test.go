package cluster

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/fault"
)

func TestLocalStoreOutlastsItsOneOwner(t *testing.T) {
	folder, ctx := t.TempDir(), t.Context()
	store, _, err := OpenLocal(folder)
	if err != nil {
		t.Fatal(err)
	}
	kept := Connector{Name: "kept", Config: map[string]string{"sink.url": "sqlite:a<b>.db"}, Target: Paused}
	err = errors.Join(store.Save(ctx, kept), store.Save(ctx, Connector{Name: "gone", Target: Running}), store.Delete(ctx, "gone"))
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := OpenLocal(folder); fault.ClassOf(err) != fault.Fenced {
		t.Errorf("a second worker got %v", err)
	}
	store.Close()

	store, stored, err := OpenLocal(folder)
	if err != nil || !reflect.DeepEqual(stored.Connectors, []Connector{kept}) {
		t.Fatalf("got %v, %v", stored, err)
	}
	store.Close()

	if err := os.Truncate(filepath.Join(folder, "connectors.json"), 40); err != nil {
		t.Fatal(err)
	}
	if _, _, err := OpenLocal(folder); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("a damaged file gave %v", err)
	}
}
