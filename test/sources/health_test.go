//go:build integration

package sources

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

var lastHeard = regexp.MustCompile(`(?m)^rowtide_source_heard_timestamp_seconds\S+ (\S+)$`)

// awaitSignOfLife waits until a source that has nothing to deliver is heard from.
func (p *topic) awaitSignOfLife() {
	p.t.Helper()
	quiet := time.Now().Add(time.Second)
	p.Await(func(ctx context.Context) error {
		reply, err := p.Worker.Expect(ctx, http.MethodGet, "/metrics", nil)
		if err != nil {
			return err
		}
		match := lastHeard.FindSubmatch(reply.Body)
		if match == nil {
			return errors.New("the source is not being read")
		}
		heard, err := strconv.ParseFloat(string(match[1]), 64)
		if err == nil && heard*1000 < float64(quiet.UnixMilli()) {
			return fmt.Errorf("the source was last heard at %.3f, before %v", heard, quiet)
		}
		return err
	})
}
