package connector

import (
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/plan"
)

var orders = &change.Table{Schema: "public", Name: "orders", Key: []int{0}, Columns: []change.Column{
	{Name: "id", Type: change.Type{Kind: change.Int32}},
}}

func shapesOf(t *testing.T, pair Pair, op change.Op) []plan.Shape {
	t.Helper()
	shapes, err := mustJoin(t, pair).idleTask().feed.planner(plan.Variant{Table: orders, Op: op, HasBefore: op == change.Delete})
	if err != nil {
		t.Fatal(err)
	}
	return shapes
}

func TestDirectSinkSubscribesBetweenTheTwoChains(t *testing.T) {
	pair := urls(shopURL+"?transforms=r&transforms.r.type=RegexRouter&transforms.r.regex=.*&transforms.r.replacement=all", "")
	pair.Sink.Values = sinkFile(config.Values{
		"topics": "all", "transforms": "r", "transforms.r.type": "RegexRouter", "transforms.r.regex": "all", "transforms.r.replacement": "$0_2",
	})
	equal(t, shapesOf(t, pair, change.Create)[0].Topic, plan.Text("all_2"))
}

func TestTombstoneStandsInForADeleteThatTransformsDrop(t *testing.T) {
	pair := urls(shopURL, "")
	pair.Sink.Values = sinkFile(config.Values{
		"transforms": "u", "transforms.u.type": "ExtractNewRecordState", "transforms.u.drop.tombstones": "false",
	})
	shapes := shapesOf(t, pair, change.Delete)
	if len(shapes) != 1 || shapes[0].Value.Schema != nil || shapes[0].Key.Schema == nil || shapes[0].Follows.Schema != nil {
		t.Errorf("got %+v", shapes)
	}
}

func TestUnwrappingTwiceIsRefused(t *testing.T) {
	connector, report := urls(shopURL+"?unwrapCdc=true&transforms=u&transforms.u.type=ExtractNewRecordState", "").Parse()
	if connector != nil || !strings.Contains(report.Problems.Err().Error(), "remove one of the two") {
		t.Errorf("got %v", report.Problems)
	}
}
