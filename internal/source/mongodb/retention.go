package mongodb

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
)

var oplogName = namespace{"local", "oplog.rs"}

// oplog is the extent of a replica set's log.
type oplog struct {
	Size    int64 `bson:"size"`
	MaxSize int64 `bson:"maxSize"`

	cluster     clusterID
	first, last clusterTime
}

// Retention implements source.Retainer.
func (s *Source) Retention(ctx context.Context, stored []change.Checkpoint) (found source.Retention, err error) {
	err = s.withServer(ctx, func(server *server) error {
		log, err := server.measureOplog(ctx)
		if err != nil {
			return err
		}
		for _, checkpoint := range stored {
			found.Holds = append(found.Holds, log.hold(checkpoint))
		}
		return nil
	})
	return found, err
}

func (s *server) measureOplog(ctx context.Context) (log oplog, err error) {
	if s.sharded() {
		return log, errors.New("a router does not show its shards' oplogs; in mongosh, on each shard, run: rs.printReplicationInfo()")
	}
	err = s.Database(oplogName.Database).RunCommand(ctx, bson.D{{Key: "collStats", Value: oplogName.Collection}}).Decode(&log)
	if err == nil {
		log.first, err = s.oldest(ctx)
	}
	if codeOf(err) == unauthorized {
		account := s.account(ctx)
		return log, fmt.Errorf("the account may not read the oplog's size; in mongosh, run: "+
			`db.getSiblingDB(%q).grantRolesToUser(%q, [{role: "read", db: "local"}])`, account.DB, account.User)
	} else if err != nil {
		return log, fmt.Errorf("reading the oplog: %w", err)
	}
	if log.last, err = s.now(ctx); err != nil {
		return log, err
	}
	log.cluster, err = s.identify(ctx)
	return log, err
}

// hold takes the oplog's entries to be spread evenly over its time, and writes to go on at that rate.
func (o oplog) hold(checkpoint change.Checkpoint) source.Hold {
	const longestWindow = 365 * 24 * time.Hour
	span, limit := max(o.last.since(o.first), time.Second), max(o.Size, o.MaxSize)
	perSecond := float64(max(o.Size, 1)) / span.Seconds()
	window := time.Duration(min(float64(limit)/perSecond, longestWindow.Seconds()) * float64(time.Second))
	hold := source.Hold{
		Name: oplogName.Collection, Limit: &limit, Window: &window,
		Extension: "for more room, enlarge the oplog with replSetResizeOplog on each member",
	}
	at, err := parsePosition(checkpoint)
	switch {
	case err != nil || checkpoint == nil:
		hold.Err = err
	case !at.stored():
		hold.Err = errors.New("the first snapshot has yet to store its place in the oplog")
	case at.cluster.contradicts(o.cluster):
		hold.Err = fault.HistoryLost.Errorf("the position at %s is that of another cluster", at.time())
	case at.time() < o.first:
		hold.Err = fault.HistoryLost.Errorf("the oplog starts at %s, after the position at %s", o.first, at.time())
	default:
		behind := max(o.last.since(at.time()), 0)
		hold.Bytes = new(int64(perSecond * behind.Seconds()))
		hold.Room, hold.Left = new(limit-*hold.Bytes), new(max(window-behind, 0))
	}
	return hold
}
