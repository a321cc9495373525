package mongodb

import (
	"context"
	"encoding/json"
	"slices"

	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/mongoevent"
	"github.com/rowtide/rowtide/internal/snapshot"
	"github.com/rowtide/rowtide/internal/source"
)

// session is one connection's worth of reading.
type session struct {
	*Source
	server *server
	out    source.Output
	at     position
	found  survey
	// request is what Copy was asked for, and nil under Read.
	request *source.CopyRequest
	// cluster joins a position that lacks one only once the stream has moved on from there.
	cluster clusterID
	// collections holds those that have been met, by database and name. One that is not captured is nil.
	collections map[string]map[string]*mongoevent.Collection
}

func newSession(from *Source, server *server, at position, out source.Output) *session {
	return &session{Source: from, server: server, out: out, at: at, collections: map[string]map[string]*mongoevent.Collection{}}
}

// run takes turns at streaming and copying.
func (s *session) run(ctx context.Context) error {
	deliveredBefore := s.at.stored()
	if err := s.prepare(ctx); err != nil {
		return err
	}
	if s.settings.snapshot.Mode == snapshot.Always && !s.snapshotTaken {
		s.at.snapshotDue = true
	}
	if s.settings.snapshot.Mode == snapshot.NoData {
		s.at.snapshotDue, s.at.due, s.at.progress = false, nil, nil
	}
	if err := s.admitJoined(ctx); err != nil {
		return err
	}
	firstCopy := !deliveredBefore && s.at.needsCopy()
	if firstCopy && !s.settings.Replica {
		// A sink may show a document before it commits, and only this position leads to that document's delete.
		if err := s.AwaitStored(ctx, s.at.checkpoint()); err != nil {
			return err
		}
	}
	if firstCopy || s.at.progress.begun() {
		if err := s.copyDue(ctx); err != nil {
			return err
		}
	}
	for s.at.needsCopy() || s.settings.snapshot.Mode != snapshot.InitialOnly {
		if err := newStream(s).run(ctx); err != nil || !s.at.needsCopy() {
			return err
		}
		if err := s.copyDue(ctx); err != nil {
			return err
		}
	}
	return nil
}

// prepare checks the server and settles the position.
func (s *session) prepare(ctx context.Context) error {
	found, problems, err := s.review(ctx, s.server)
	if err != nil {
		return err
	}
	if err := problems.Err(); err != nil {
		return err
	}
	s.found = found
	now, err := s.server.now(ctx)
	if err != nil {
		return err
	}
	if s.settings.Ends(ctx) && s.goal == 0 {
		s.goal = now
	}
	if !s.settings.snapshot.Resumable() {
		s.at.progress = nil
	}
	return s.locate(ctx, now)
}

// locate takes a position if there is none, and otherwise makes sure that it is one of this cluster's.
func (s *session) locate(ctx context.Context, now clusterTime) error {
	cluster, err := s.server.identify(ctx)
	s.cluster = cluster
	switch {
	case err != nil:
		return err
	case s.at.cluster.contradicts(cluster):
		return fault.HistoryLost.Errorf("the position at %s is one of another cluster (%s) than this (%s), so the changes since then are unknown",
			s.at.time(), s.at.cluster, cluster)
	case s.at.token != nil && s.at.time() > now+1 && !s.server.sharded() && s.server.Writable: // A new stream starts one increment on.
		return fault.HistoryLost.Errorf("the position at %s is later than the end of the oplog at %s, so the cluster is another or was restored",
			s.at.time(), now)
	case s.at.stored():
		return nil
	}
	s.at = position{start: s.settings.startTime, cluster: cluster, snapshotDue: true, progress: s.at.progress, mirrored: s.at.mirrored}
	if s.at.stored() {
		return nil
	}
	stream, err := s.watch(ctx, s.server, nil, options.ChangeStream().SetBatchSize(0))
	if err != nil {
		return err
	}
	defer release(ctx, stream.Close)
	if s.at.token = token(stream.ResumeToken()); !s.at.stored() {
		return fault.Operator.Errorf("the server's change stream has no resume token of MongoDB's kind; only MongoDB itself can be read")
	}
	return nil
}

// admitJoined sends the first batch, and sees to the collections that the position's selection did not capture.
func (s *session) admitJoined(ctx context.Context) error {
	joined, err := s.joined()
	if err != nil {
		return err
	}
	owed := newCopier(s)
	for _, collection := range joined {
		if s.mayOwe(collection.namespace) {
			err = owed.add(ctx, collectionCopy{surveyed: collection, announced: true, owed: true})
		} else {
			_, err = s.makeDue(collection.namespace)
		}
		if err != nil {
			return err
		}
	}
	done := s.at
	done.selection = s.settings.selection.String()
	return owed.run(ctx, done)
}

// joined lists those of the collections that have to be copied, and that no snapshot is about to.
func (s *session) joined() (joined []surveyed, err error) {
	stored := s.at.selection
	if stored == "" || stored == s.settings.selection.String() || s.at.snapshotDue && !s.at.progress.begun() {
		return nil, nil
	}
	var former selection
	if err := json.Unmarshal([]byte(stored), &former); err != nil {
		return nil, fault.Operator.Errorf("the stored position's rowtide_selection is damaged: %w; remove that member", err)
	}
	filter, _, err := former.compile()
	if err != nil {
		return nil, err
	}
	filter.signals = s.settings.filter.signals
	for _, collection := range s.found.captured {
		captured, err := filter.captures(collection.namespace)
		if err != nil {
			return nil, err
		}
		copied, err := s.settings.snapshot.Copies(collection.String())
		if err != nil {
			return nil, err
		}
		if copied && !captured {
			joined = append(joined, collection)
		}
	}
	return joined, nil
}

// makeDue reports whether the collection will be copied, which the snapshot's settings may forbid.
func (s *session) makeDue(name namespace) (bool, error) {
	copied, err := s.settings.snapshot.Copies(name.String())
	if copied && !slices.Contains(s.at.due, name) {
		s.at.due = append(s.at.due, name)
	}
	return copied, err
}

// collection returns nil for one that is not captured. It allocates only for a name that is new.
func (s *session) collection(database, name []byte) (*mongoevent.Collection, error) {
	if collection, met := s.collections[string(database)][string(name)]; met {
		return collection, nil
	}
	return s.meet(namespace{string(database), string(name)})
}

func (s *session) meet(name namespace) (*mongoevent.Collection, error) {
	collection, met := s.collections[name.Database][name.Collection]
	if met {
		return collection, nil
	}
	captured, err := s.captures(name)
	if err != nil {
		return nil, err
	}
	if captured {
		collection = s.settings.documents.Collection(name.Database, name.Collection)
	}
	if captured && s.settings.Mirror {
		s.at.mirrored.add(name)
	}
	if s.collections[name.Database] == nil {
		s.collections[name.Database] = map[string]*mongoevent.Collection{}
	}
	s.collections[name.Database][name.Collection] = collection
	return collection, nil
}
