package server

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/connect/offsetfile"
	"github.com/rowtide/rowtide/internal/sink/kafka"
)

// adoptOffsetsFile copies a standalone worker's positions to Kafka, for each connector that has none there. It does so
// once for each content of the file, or else a position that was reset would come back at the next start.
func (s *Server) adoptOffsetsFile(ctx context.Context, stored *storage) error {
	content, err := os.ReadFile(s.offsetsFile)
	if s.offsetsFile == "" || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("read offset.storage.file.filename: %w", err)
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(content))
	if slices.Contains(stored.Adopted, digest) {
		return nil
	}
	positions, err := offsetfile.Parse(content)
	if err != nil {
		return fmt.Errorf("read the positions in %s: %w; to start without them, remove offset.storage.file.filename",
			s.offsetsFile, err)
	}
	byConnector := map[string][]kafka.Entry{}
	for _, position := range positions {
		entry := kafka.Entry{Partition: position.Partition, Offset: position.Offset}
		byConnector[position.Connector] = append(byConnector[position.Connector], entry)
	}
	for name, entries := range byConnector {
		if err := s.adopt(ctx, s.offsetsOf(name, stored.Connectors), entries); err != nil {
			return fmt.Errorf("copy the position of connector %s from %s: %w", name, s.offsetsFile, err)
		}
	}
	return stored.store.MarkAdopted(ctx, digest)
}

func (s *Server) adopt(ctx context.Context, offsets kafka.Offsets, entries []kafka.Entry) error {
	existing, err := offsets.List(ctx)
	if err != nil {
		return err
	}
	log := s.log.With("connector", offsets.Connector, "file", s.offsetsFile)
	if len(existing) > 0 {
		log.Warn("keeping the position in Kafka rather than the one in the file")
		return nil
	}
	log.Info("copying a position to Kafka")
	return offsets.Alter(ctx, entries)
}

// offsetsOf locates a connector's position by its config, or by the worker's if it has yet to be registered.
func (s *Server) offsetsOf(name string, connectors []cluster.Connector) kafka.Offsets {
	if i := slices.IndexFunc(connectors, func(c cluster.Connector) bool { return c.Name == name }); i >= 0 {
		if parsed, _ := s.defaults.Parse(connectors[i].Config); parsed != nil {
			if offsets, found := parsed.OffsetsInKafka(); found {
				return offsets
			}
		}
	}
	return kafka.Offsets{
		Client: s.defaults.Client, Group: s.defaults.Group, Connector: name,
		Topic: s.defaults.OffsetsTopic, ExactlyOnce: s.defaults.ExactlyOnce,
	}
}
