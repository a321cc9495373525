package migrate

import (
	"context"
	"maps"
	"net/url"
	"slices"

	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/transform"
)

// mendCut steps Debezium's offsets back if it may have stopped among the records of one change. A delete and its tombstone
// share an offset, as do the three records of a key change, so either product would resume after them all.
func (m *Move) mendCut(ctx context.Context, left []Offset) (mended []Offset, stepped bool) {
	class, steps := m.class.(stepper)
	if !steps || m.From.Rowtide || !m.To.Rowtide {
		return left, false
	}
	reason := m.suspectCut(ctx)
	if m.cut = reason != ""; !m.cut {
		return left, false
	}
	for _, offset := range left {
		offset.Members = maps.Clone(offset.Members)
		// Where the workers share their offsets, Rowtide may have written this one.
		if offset.Members["rowtide_version"] == nil && class.stepBack(offset) {
			m.note("sends Debezium's last change again, since %s", reason)
			stepped = true
		}
		mended = append(mended, offset)
	}
	return mended, stepped
}

// suspectCut says why the last change may be incomplete, or returns "" if the topics show that it is whole.
func (m *Move) suspectCut(ctx context.Context) string {
	const unknown = "whether all its records were sent is not known: "
	if connector.HasTransform(m.Source, transform.HidesDeletes) {
		return unknown + "a transform may hide them"
	}
	topics, err := m.From.topics(ctx, m.Name)
	if err != nil || len(topics) == 0 {
		return unknown + "Kafka Connect lists none of its topics"
	}
	for some := range slices.Chunk(topics, mostSampled) {
		switch seen, err := get[connector.Endings](ctx, m.To, "/endings?"+url.Values{"topic": some}.Encode()); {
		case err != nil:
			return unknown + err.Error()
		case seen.KeyChange:
			return "a topic ends with a change of key that may lack its create"
		case seen.Delete && setting(m.Source, "tombstones.on.delete", "true") != "false":
			return "a topic ends with a delete that lacks its tombstone"
		}
	}
	return ""
}
