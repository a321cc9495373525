package cloudevents_test

import (
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/format/cloudevents"
	"github.com/rowtide/rowtide/internal/plan"
)

func TestOnlyAHeartbeatBecomesNull(t *testing.T) {
	encode, err := cloudevents.Format{}.Compile(plan.NewStruct(plan.Schema{Name: "io.debezium.connector.common.Heartbeat"}))
	if err != nil || encode(nil, &plan.Env{}) != nil {
		t.Errorf("a heartbeat has a value, or fails: %v", err)
	}
	for name, want := range map[string]string{"shop.t.Value": "unwraps", "shop.t.Envelope": "source.name"} {
		if _, err := (cloudevents.Format{}).Compile(plan.NewStruct(plan.Schema{Name: name})); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", name, err, want)
		}
	}
}
