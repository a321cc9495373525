package mongodb

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/rowtide/rowtide/internal/extjson"
)

// clusterTime orders the entries of the oplog. It has seconds in its upper half and an increment in its lower.
type clusterTime uint64

func timeOf(seconds, increment uint32) clusterTime {
	return clusterTime(seconds)<<32 | clusterTime(increment)
}

func (t clusterTime) timestamp() *bson.Timestamp {
	return &bson.Timestamp{T: uint32(t >> 32), I: uint32(t)}
}

func (t clusterTime) String() string {
	stamp := t.timestamp()
	return fmt.Sprintf("%s (sec %d, ord %d)", time.Unix(int64(stamp.T), 0).UTC().Format(time.RFC3339), stamp.T, stamp.I)
}

// token is the BSON of a resume token. Its _data is hexadecimal, starts with a cluster time, and sorts as events do.
type token []byte

func (t token) data() []byte {
	data := extjson.Lookup(t, "_data")
	return data.Text()
}

func (t token) compare(other token) int { return bytes.Compare(t.data(), other.data()) }

// ofEvent tells an event's token from one that only marks a time. The kind follows the time and the format's version.
func (t token) ofEvent() bool {
	const kindOffset = len("82") + 16 + len("2B04")
	data := t.data()
	return len(data) > kindOffset && bytes.HasPrefix(data[kindOffset:], []byte("2C0100"))
}

// time returns zero if the token is not one of MongoDB's.
func (t token) time() clusterTime {
	const digits = 16
	data, isTimestamp := bytes.CutPrefix(t.data(), []byte("82"))
	if !isTimestamp || len(data) < digits {
		return 0
	}
	number, _ := strconv.ParseUint(string(data[:digits]), 16, 64)
	return clusterTime(number)
}

func (t clusterTime) since(earlier clusterTime) time.Duration {
	return (time.Duration(t.timestamp().T) - time.Duration(earlier.timestamp().T)) * time.Second
}
