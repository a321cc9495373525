package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/rowtide/rowtide/internal/state"
)

// fileJournal writes all the records anew at each change. The file's lock keeps a second worker out.
type fileJournal struct {
	file  *state.File[[]fileRecord]
	apply func(change records, position int64)

	mutex sync.Mutex
	// confirmed is what the file holds.
	confirmed map[key]fileRecord
}

// fileRecord holds what a record of the topic would.
type fileRecord struct {
	Key   json.RawMessage `json:"key"`
	Value json.RawMessage `json:"value"`
}

func openFileJournal(path string, apply func(records, int64)) (*fileJournal, error) {
	file, err := state.Hold[[]fileRecord](path)
	if err != nil {
		return nil, err
	}
	confirmed, stored, err := readFile(path)
	if err != nil {
		file.Release()
		return nil, fmt.Errorf("read the connectors' configs: %w", err)
	}
	apply(stored, 0)
	return &fileJournal{file: file, apply: apply, confirmed: confirmed}, nil
}

func readFile(path string) (map[key]fileRecord, records, error) {
	content, err := state.Read[[]fileRecord](path)
	if errors.Is(err, state.ErrDamaged) {
		return nil, nil, fmt.Errorf("%w; restore it, or delete it and register each connector again under the same name", err)
	}
	spelled, decoded := map[key]fileRecord{}, records{}
	for _, record := range content {
		key, value, err := decode(record.Key, record.Value)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot read a record of %s: %w", path, err)
		}
		spelled[key], decoded[key] = record, value
	}
	return spelled, decoded, err
}

func (*fileJournal) catchUp(context.Context) error { return nil }

func (j *fileJournal) commit(ctx context.Context, _ func() error, plan func() records) error {
	return j.add(ctx, plan())
}

func (j *fileJournal) add(_ context.Context, change records) error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	next := maps.Clone(j.confirmed)
	for key, value := range change {
		rawKey, rawValue, err := encode(key, value)
		if err != nil {
			return err
		}
		put(next, key, fileRecord{rawKey, rawValue}, value != nil)
	}
	if err := j.file.Write(slices.Collect(maps.Values(next))); err != nil {
		return fmt.Errorf("store the connectors' configs: %w", err)
	}
	j.confirmed = next
	j.apply(change, 0)
	return nil
}

func (j *fileJournal) disconnect() { j.file.Release() }
