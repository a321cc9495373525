package demo

import (
	"io/fs"
	"os"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestBrokerDropsOldRecordsFromItsFolder(t *testing.T) {
	folder := t.TempDir()
	broker, err := startBroker(0, folder)
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	producer, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	value := make([]byte, 512<<10)
	for range 2 * retainedBytes / len(value) {
		if err := producer.ProduceSync(t.Context(), &kgo.Record{Topic: topics[0], Value: value}).FirstErr(); err != nil {
			t.Fatal(err)
		}
	}
	broker.Compact() // As its timer does.

	var kept int64
	err = fs.WalkDir(os.DirFS(folder), ".", func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			kept += info.Size()
		}
		return err
	})
	if err != nil || kept < retainedBytes*3/4 || kept > retainedBytes*5/4 {
		t.Errorf("the folder holds %d bytes, want about %d: %v", kept, retainedBytes, err)
	}
}
