package connector

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan/handler"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/source/couchbase"
)

var couchbaseClass = Class{
	Name: "com.couchbase.connect.kafka.CouchbaseSourceConnector", Type: Source,
	schemes:    []string{"couchbase", "couchbases"},
	newCapture: func(config.Values) capture { return &couchbaseSource{} },
	fromURL:    couchbaseValues,
}

// couchbaseSource is the end that makes the records of Couchbase's own connector.
type couchbaseSource struct{ settings couchbase.Settings }

func (s *couchbaseSource) properties() config.Declarations {
	return append(s.settings.Properties(), sourceProperties())
}

func (s *couchbaseSource) place() place {
	seeds := slices.Sorted(slices.Values(s.settings.Seeds))
	return placeAt("couchbase://"+strings.ToLower(strings.Join(seeds, ","))+"/"+s.settings.Bucket, couchbase.SeedsProperty)
}

func (s *couchbaseSource) open(r run) feed {
	settings := s.settings
	settings.Replica, settings.Mirror, settings.UntilCaughtUp = r.sink.HoldsTables, r.sink.Mirrors, r.untilCaughtUp
	settings.Rerouted, settings.Whole = r.rerouted, r.wholeCopies
	switch records := &settings.Records; {
	case r.sink.HoldsTables:
		records.Handler = handler.DefaultSchema
	case r.sink.Prints && records.Handler == handler.Unnamed:
		records.Handler = handler.Printed
	}
	bucket := couchbase.New(settings, r.Log)
	return feed{
		origin: bucket, database: bucket, planner: settings.Records.Plan,
		transactional: true, bytesAreJSON: settings.Records.Handler.EmbedsJSON(), backfill: r.backfill(),
		disconnect: func() {}, // Each of its methods has its own connections.
	}
}

func (s *couchbaseSource) offsets(_ run, stored sink.Checkpoints) Offsets {
	return vbucketOffsets{s.settings.Bucket, stored}
}

func (s *couchbaseSource) inKafka() naming {
	return naming{
		topicPrefix: s.settings.Records.Topics.Prefix(s.settings.Bucket),
		partition:   fmt.Appendf(nil, `{"bucket":%q}`, s.settings.Bucket), // A bucket's name holds nothing that JSON escapes.
		adopt:       vbucketOffsets{bucket: s.settings.Bucket}.adopt,
	}
}

func (*couchbaseSource) prefixTopics(values config.Values, prefix string) {
	values[handler.TopicProperty] = prefix + handler.OwnTopics
}

func (*couchbaseSource) claim(config.Values) string { return "" }

func (*couchbaseSource) ownNames(string) config.Values { return nil }

// couchbaseValues reads a URL, whose parameters are the connector's properties.
func couchbaseValues(address *url.URL, parameters config.Values) config.Values {
	password, _ := address.User.Password()
	values := config.Values{
		couchbase.SeedsProperty:    cmp.Or(address.Host, "localhost"),
		couchbase.UserProperty:     address.User.Username(),
		couchbase.PasswordProperty: password,
		couchbase.BucketProperty:   strings.TrimPrefix(address.Path, "/"),
		couchbase.TLSProperty:      strconv.FormatBool(address.Scheme == "couchbases"),
	}
	maps.Copy(values, parameters)
	return values
}
