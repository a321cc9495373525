//go:build integration

package dcp_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rowtide/rowtide/test/dcp"
	"github.com/rowtide/rowtide/test/servers"
)

const javaClientVersion = "0.56.0"

// follower is testdata/Follow.java, which runs two clients.
type follower struct {
	t     *testing.T
	lines chan string
	// repeatable lists lines that may come again.
	repeatable []string
}

func follow(t *testing.T, cluster *dcp.Cluster) follower {
	t.Helper()
	jars, err := servers.InstallJars(t.Context(), "dcp-client-"+javaClientVersion,
		[]string{"com.couchbase.client:dcp-client:" + javaClientVersion, "org.slf4j:slf4j-simple:1.7.36"})
	servers.Must(t, err)
	java := exec.CommandContext(t.Context(), "java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", filepath.Join(jars, "*"), "testdata/Follow.java",
		cluster.Address(), dcp.Bucket, dcp.User, dcp.Password)
	var log strings.Builder
	java.Stderr = &log
	_, err = java.StdinPipe() // It closes with this process, which ends the program.
	servers.Must(t, err)
	output, err := java.StdoutPipe()
	servers.Must(t, err)
	servers.Must(t, java.Start())
	t.Cleanup(func() {
		_ = java.Wait() // The end of the test has killed it.
		if t.Failed() {
			fmt.Fprint(os.Stderr, log.String())
		}
	})

	f := follower{t: t, lines: make(chan string, 1000)}
	go func() {
		defer close(f.lines)
		for scanner := bufio.NewScanner(output); scanner.Scan(); {
			f.lines <- scanner.Text()
		}
	}()
	return f
}

// want requires the next lines to be these, in any order.
func (f follower) want(lines ...string) {
	f.t.Helper()
	for len(lines) > 0 {
		select {
		case line := <-f.lines:
			i := slices.Index(lines, line)
			if i >= 0 {
				lines = slices.Delete(lines, i, i+1)
			} else if !slices.Contains(f.repeatable, line) {
				f.t.Fatalf("the Java client printed %q, want one of %q", line, lines)
			}
		case <-time.After(servers.Patience):
			f.t.Fatalf("the Java client has not printed %q", lines)
		}
	}
}

// both gives the lines of events that both clients see.
func both(events ...string) (lines []string) {
	for _, event := range events {
		lines = append(lines, "eager "+event, "careful "+event)
	}
	return lines
}

func TestSoakCouchbasesJavaClientSeesTheSameHistory(t *testing.T) {
	const vbuckets, orders = 3, "sales.orders"
	c := dcp.New(t, dcp.Options{Nodes: 3, Replicas: 1, VBuckets: vbuckets})
	everywhere := func(event string) (events []string) {
		for vbucket := range vbuckets {
			events = append(events, fmt.Sprintf("vBucket %d %s", vbucket, event))
		}
		return events
	}
	written := func(id string) string { return fmt.Sprintf("mutation %s.%s revision 1 {} 1", orders, id) }

	t.Log("a backfill has only each document's last state")
	c.CreateCollection(orders)
	for _, id := range []string{"rewritten", "deleted", "expired"} {
		c.Set(orders, id, `{"n":1}`)
	}
	c.Set(orders, "rewritten", `{"n":2}`)
	c.Delete(orders, "deleted")
	c.Expire(orders, "expired")
	c.Set(dcp.DefaultCollection, "text", "not JSON")
	long := `"` + strings.Repeat("ab", 500) + `"`
	c.SetWithXattrs(orders, "long", long, map[string]string{"a": "1", "b": `"two"`})
	f := follow(t, c)
	f.want(both(slices.Concat(everywhere("created scope 8 sales"), everywhere("created collection 8 orders"), []string{
		`mutation sales.orders.rewritten revision 2 {} {"n":2}`,
		"deletion sales.orders.deleted",
		"expiration sales.orders.expired",
		"mutation _default._default.text revision 1 {} not JSON",
		`mutation sales.orders.long revision 1 {a=1, b="two"} ` + long,
	})...)...)
	if compressed := c.Stats().Compressed; compressed != 2 {
		t.Errorf("%d documents were sent compressed, want one to each client", compressed)
	}

	t.Log("acknowledgements let through much more than the window")
	var many []string
	for i := range 300 {
		c.Set(orders, fmt.Sprint(i), "1")
		many = append(many, written(fmt.Sprint(i)))
	}
	f.want(both(many...)...)

	t.Log("collections come and go")
	c.CreateCollection("sales.drafts")
	f.want(both(everywhere("created collection 9 drafts")...)...)
	c.DropCollection("sales.drafts")
	f.want(both(everywhere("dropped collection 9")...)...)

	t.Log("a rebalance loses and repeats nothing")
	c.Rebalance(1, 2)
	for vbucket := range vbuckets {
		id := c.IDIn(vbucket, "moved")
		c.Set(orders, id, "1")
		f.want(both(written(id))...)
	}

	t.Log("a failover rolls back the client that took an unreplicated change")
	lost, after, shared := c.IDIn(0, "lost"), c.IDIn(0, "after"), c.HighSeqnos()[0]
	c.HoldReplication()
	c.Set(orders, lost, "1")
	f.want("eager " + written(lost))
	c.Failover(1)
	// The client may ask for the stream twice from the same place, and is then rolled back twice.
	rollback := fmt.Sprintf("eager vBucket 0 rollback to %d", shared)
	f.repeatable = []string{rollback, "eager " + written(after)}
	f.want(rollback)
	c.Release()
	c.Set(orders, after, "1")
	f.want(both(written(after))...)
}
