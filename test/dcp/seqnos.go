package dcp

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// heldVBucket returns the request's vBucket if this node has a copy of it.
func (conn *connection) heldVBucket(request packet) *vbucket {
	vbuckets := conn.cluster.vbuckets
	if int(request.vbucket) >= len(vbuckets) || !slices.Contains(vbuckets[request.vbucket].copies, conn.node) {
		return nil
	}
	return vbuckets[request.vbucket]
}

func (conn *connection) activeVBucket(request packet) *vbucket {
	if vb := conn.heldVBucket(request); vb != nil && vb.active() == conn.node {
		return vb
	}
	return nil
}

// reach returns how much of a vBucket this node's copy has, on disk and in all.
func (conn *connection) reach(vb *vbucket) (persisted, high uint64) {
	high = vb.high
	if vb.active() != conn.node {
		high = vb.replicated
	}
	return min(conn.cluster.onDisk(vb), high), high
}

func (conn *connection) failoverLog(request packet) packet {
	vb := conn.heldVBucket(request)
	if vb == nil {
		return conn.notMyVBucket()
	}
	return packet{value: vb.failoverLog()}
}

func (conn *connection) observe(request packet) packet {
	vb := conn.heldVBucket(request)
	if vb == nil {
		return conn.notMyVBucket()
	}
	if len(request.value) != 8 {
		return packet{status: statusInvalid}
	}
	asked, current := wire.Uint64(request.value), vb.branches[0].uuid
	end, known := vb.branchEnd(asked)
	if !known {
		return packet{status: statusNotFound}
	}
	conn.cluster.stats.Observes++
	persisted, high := conn.reach(vb)
	value := appendUint64s(wire.AppendUint16([]byte{0}, vb.id), current, persisted, high)
	if asked != current {
		value[0] = 1 // The format that reports a failover.
		value = appendUint64s(value, asked, end)
	}
	return packet{value: value}
}

// seqnos lists the high seqnos of this node's copies in some state, of the whole bucket or of one collection.
func (conn *connection) seqnos(request packet) packet {
	const stateActive, stateReplica = 1, 2
	var state uint32
	if len(request.extras) >= 4 {
		state = wire.Uint32(request.extras)
	}
	var only uid
	filtered := !conn.features[featureCollections] || len(request.extras) == 8
	if len(request.extras) == 8 {
		only = uid(wire.Uint32(request.extras[4:]))
	}
	if filtered && conn.cluster.manifest.scopeOf(only) == nil {
		return conn.unknown(statusUnknownCollection)
	}

	var value []byte
	for _, vb := range conn.cluster.vbuckets {
		place := slices.Index(vb.copies, conn.node)
		if place < 0 || state == stateActive && place > 0 || state == stateReplica && place == 0 {
			continue
		}
		_, high := conn.reach(vb)
		if filtered {
			high = lastIn(only, vb.between(0, high))
		}
		value = appendUint64s(wire.AppendUint16(value, vb.id), high)
	}
	return packet{value: value}
}

func lastIn(collection uid, items []*item) uint64 {
	for _, it := range slices.Backward(items) {
		if it.collection == collection && !it.isAboutScope() {
			return it.seqno
		}
	}
	return 0
}

// stat knows one group, which it sends as a response for each number and then an empty one.
func (conn *connection) stat(request packet) packet {
	group, only, _ := strings.Cut(string(request.key), " ")
	if group == "config" && conn.cluster.options.Ephemeral {
		conn.reply(request, packet{key: []byte("ep_bucket_type"), value: []byte("ephemeral")})
		return packet{}
	}
	if group != "vbucket-seqno" {
		return packet{status: statusNotFound}
	}
	for _, vb := range conn.cluster.vbuckets {
		if !slices.Contains(vb.copies, conn.node) || only != "" && only != strconv.Itoa(int(vb.id)) {
			continue
		}
		persisted, high := conn.reach(vb)
		numbers := map[string]uint64{"uuid": vb.branches[0].uuid, "high_seqno": high, "last_persisted_seqno": persisted, "purge_seqno": vb.purged}
		for name, number := range numbers {
			conn.reply(request, packet{key: fmt.Appendf(nil, "vb_%d:%s", vb.id, name), value: strconv.AppendUint(nil, number, 10)})
		}
	}
	return packet{}
}
