package couchbase

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"github.com/rowtide/rowtide/internal/fault"
)

const (
	// patience is how long a request may take, and a stream stay closed, before that is an outage. It outlasts the
	// five seconds for which the library shuns a node that it could not reach.
	patience = 10 * time.Second
	// loginPatience is how long a failure to connect is overlooked, if another try may end differently.
	loginPatience = 3 * time.Second
	retryDelay    = 50 * time.Millisecond
	// mapPollPeriod is how often the library asks where the vBuckets are.
	mapPollPeriod = time.Second
)

// cluster is the connections to a bucket. The library has one agent for streams and another for all else. It logs
// nothing, since it is given no logger.
type cluster struct {
	data     *gocbcore.Agent
	dcp      *gocbcore.DCPAgent
	uuid     string
	vbuckets int
}

// nodes returns the addresses of the nodes that hold the bucket now.
func (c *cluster) nodes() (addresses []string) {
	for _, endpoint := range c.data.MemdEps() {
		addresses = append(addresses, endpoint[strings.LastIndexByte(endpoint, '/')+1:])
	}
	return addresses
}

// close does not wait, since the library would for a node that it is still dialling.
func (c *cluster) close() {
	if c.dcp != nil {
		go fault.Contain(c.dcp.Close) //nolint:errcheck // Nothing more is wanted of it.
	}
	if c.data != nil {
		go fault.Contain(c.data.Close) //nolint:errcheck // As above.
	}
}

var errNoAnswer = errors.New("the server did not answer in time")

// await makes a request of the library, and waits for its first answer.
func await[T any](ctx context.Context, timeout time.Duration, start func(done func(T, error)) (gocbcore.PendingOp, error)) (T, error) {
	type answer struct {
		value T
		err   error
	}
	var none T
	answers := make(chan answer, 1)
	request, err := start(func(value T, err error) {
		select {
		case answers <- answer{value, err}:
		default:
		}
	})
	if err != nil {
		return none, err
	}
	select {
	case first := <-answers:
		return first.value, first.err
	case <-time.After(timeout):
		err = errNoAnswer
	case <-ctx.Done():
		err = ctx.Err()
	}
	request.Cancel()
	return none, err
}

// manifest lists the bucket's collections. Before Couchbase 7 there is just the default one.
//
// Nodes learn of a new collection one by one, so it takes the newest list. That has every collection that was written to.
func (c *cluster) manifest(ctx context.Context) (newest gocbcore.Manifest, err error) {
	if !c.dcp.HasCollectionsSupport() {
		only := []gocbcore.ManifestCollection{{Name: defaultName}}
		return gocbcore.Manifest{Scopes: []gocbcore.ManifestScope{{Name: defaultName, Collections: only}}}, nil
	}
	result, err := await(ctx, patience, func(done func(*gocbcore.GetAllCollectionManifestsResult, error)) (gocbcore.PendingOp, error) {
		return c.data.GetAllCollectionManifests(gocbcore.GetAllCollectionManifestsOptions{}, done)
	})
	if err != nil {
		return newest, err
	}
	for _, answer := range result.Manifests {
		var manifest gocbcore.Manifest
		if err := cmp.Or(answer.Error, json.Unmarshal(answer.Manifest, &manifest)); err != nil {
			return newest, err
		}
		if manifest.UID >= newest.UID {
			newest = manifest
		}
	}
	return newest, nil
}

// highSeqnos returns the latest seqno of each vBucket, or of one collection in each.
func (c *cluster) highSeqnos(ctx context.Context, of *gocbcore.GetVbucketSeqnoFilterOptions) ([]uint64, error) {
	layout, err := c.dcp.ConfigSnapshot()
	if err != nil {
		return nil, err
	}
	highs, found := make([]uint64, c.vbuckets), make([]bool, c.vbuckets)
	servers, _ := layout.NumServers()
	for server := range servers {
		entries, err := await(ctx, patience, func(done func([]gocbcore.VbSeqNoEntry, error)) (gocbcore.PendingOp, error) {
			return c.dcp.GetVbucketSeqnos(server+1, memd.VbucketStateActive, gocbcore.GetVbucketSeqnoOptions{FilterOptions: of}, done)
		})
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if int(entry.VbID) < c.vbuckets {
				highs[entry.VbID], found[entry.VbID] = max(highs[entry.VbID], uint64(entry.SeqNo)), true
			}
		}
	}
	if missing := slices.Index(found, false); missing >= 0 {
		return nil, fmt.Errorf("no node has the active copy of vBucket %d", missing)
	}
	return highs, nil
}

func (c *cluster) branches(ctx context.Context, vbucket uint16) (branches, error) {
	log, err := await(ctx, patience, func(done func([]gocbcore.FailoverEntry, error)) (gocbcore.PendingOp, error) {
		return c.dcp.GetFailoverLog(vbucket, done)
	})
	if err == nil && len(log) == 0 {
		err = errNoBranches
	}
	return log, err
}

// eachVBucket works on all of them at once.
func (c *cluster) eachVBucket(ctx context.Context, work func(context.Context, uint16) error) error {
	group, ctx := fault.NewGroup(ctx)
	for vbucket := range uint16(c.vbuckets) {
		group.Go(func() error { return work(ctx, vbucket) })
	}
	return group.Wait()
}
