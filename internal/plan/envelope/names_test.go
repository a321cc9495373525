package envelope

import (
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
)

func TestTablesNeverShareATopic(t *testing.T) {
	long := strings.Repeat("x", longestTopicName)
	for _, pair := range [][2]change.Table{
		{{Schema: "s", Name: "a b"}, {Schema: "s", Name: "a_b"}},
		{{Schema: "s.a", Name: "b"}, {Schema: "s", Name: "a.b"}},
		{{Schema: "s", Name: long + "1"}, {Schema: "s", Name: long + "2"}},
	} {
		topics, owners := Topics{Prefix: "p", Delimiter: "."}, topicOwners{}
		for i, table := range []change.Table{pair[0], pair[0], pair[1]} {
			if err := owners.claim(topics.ofTable(&table), &table); (err != nil) != (i == 2) {
				t.Errorf("claim %d, by %s, gave %v", i, &table, err)
			}
		}
	}
}
