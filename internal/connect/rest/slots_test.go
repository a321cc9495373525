package rest_test

import (
	"context"
	"errors"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect/rest"
	"github.com/rowtide/rowtide/internal/retention"
	"github.com/rowtide/rowtide/internal/source"
)

func TestPurgeThatFailsLeavesTheConnectorAndItsPositionToTryAgain(t *testing.T) {
	withAPI(t, rest.Settings{}, func(c *client) {
		c.expect("DELETE "+shop+"?purge=yes", "", 400, "Nothing was changed")
		c.expect("DELETE "+shop+"/slot", "", 400, "STOPPED")
		c.expect("DELETE /connectors/absent?purge=true", "", 404, "not found")
		c.expect("PUT "+shop+"/stop", "", 204, "")
		c.expect("PATCH "+shop+"/offsets", `{"offsets": [{"partition": {"server": "shop"}, "offset": {"lsn": 7}}]}`, 200, "")

		c.OnRemove = func() error { return errors.New("the source is down") }
		c.expect("DELETE "+shop+"?purge=true", "", 500, "is stopped, but not deleted, because it could not be purged: the source is down.")
		c.expect("GET "+shop+"/offsets", "", 200, `"lsn"`)

		c.OnRemove = nil
		c.expect("DELETE "+shop+"?purge=true", "", 204, "")
		c.expect("GET "+shop, "", 404, "")
		c.expect("POST /connectors", `{"name": "shop", "config": `+configOf("shop")+`}`, 201, "")
		c.expect("GET "+shop+"/offsets", "", 200, `"offsets":[]`)
	})
}

// binlog gives each position a hold of as many bytes as its checkpoint has.
type binlog struct{}

func (binlog) Retention(_ context.Context, stored []change.Checkpoint) (found source.Retention, _ error) {
	for _, checkpoint := range stored {
		found.Holds = append(found.Holds, source.Hold{Bytes: new(int64(len(checkpoint)))})
	}
	return found, nil
}

func TestPositionOfAStoppedConnectorIsReadAgainOnlyWhenItChanges(t *testing.T) {
	withAPI(t, rest.Settings{}, func(c *client) {
		c.expect("GET /slots", "", 200, `{"slots":[]}`)
		c.expect("DELETE /slots?name=shop", "", 400, "server")
		var position change.Checkpoint
		c.OnReader = func(values config.Values) retention.Reader {
			return retention.Reader{Connector: values["name"], Kind: retention.KindBinlog, Log: binlog{}, Stored: func(context.Context) (change.Checkpoint, error) {
				position = append(position, 'x')
				return position, nil
			}}
		}
		c.expect("PUT "+shop+"/stop", "", 204, "")
		for range 2 {
			c.expect("GET /slots", "", 200, `"active":false,"retained_bytes":1,`)
		}
		c.expect("DELETE "+shop+"/offsets", "", 200, "")
		c.expect("GET /slots", "", 200, `"retained_bytes":2,`)
	})
}

func TestResumedConnectorIsNotToldThatNobodyReadsItsLog(t *testing.T) {
	withAPI(t, rest.Settings{}, func(c *client) {
		c.OnReader = func(values config.Values) retention.Reader {
			stored := func(context.Context) (change.Checkpoint, error) { return change.Checkpoint("x"), nil }
			return retention.Reader{Connector: values["name"], Kind: retention.KindBinlog, Log: binlog{}, Stored: stored}
		}
		c.expect("PUT "+shop+"/pause", "", 202, "")
		c.expect("GET /slots", "", 200, `"status":"unread"`)
		c.expect("GET /pipelines/shop", "", 200, `"status":"unread"`)
		c.expect("PUT "+shop+"/resume", "", 202, "")
		c.expect("GET /pipelines/shop", "", 200, `"status":"ok","advice":""`)
	})
}
