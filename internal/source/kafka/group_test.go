package kafka_test

import (
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowtide/rowtide/test/servers"
)

func TestReadingOutlivesTheGroupsCoordinator(t *testing.T) {
	t.Parallel()
	fake := fakeCluster(t)
	f := newFixture(t, fake.ListenAddrs()[0], 1)
	f.insert(0, "a")
	f.Client["bootstrap.servers"], f.UntilCaughtUp = strings.Join(fake.ListenAddrs(), ","), true
	source := f.source()
	read := func() []string {
		out := newRecorder(source.Planner())
		servers.Must(t, source.Read(t.Context(), nil, out))
		return out.names()
	}
	expectEqual(t, read(), "a")
	dead := fake.CoordinatorFor("connect-" + f.Name)
	servers.Must(t, fake.RemoveNode(dead))
	fake.Control(func(kmsg.Request) (kmsg.Response, error, bool) { // A removed node would still answer on open connections.
		fake.KeepControl()
		return nil, net.ErrClosed, fake.CurrentNode() == dead
	})
	expectEqual(t, read(), "a")
}
