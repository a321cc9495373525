//go:build integration

package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

var tester = Login{User: servers.ClickHouseUser, Password: servers.ClickHousePassword}

// An endpoint is one protocol of a server.
type endpoint struct{ scheme, host string }

func (e endpoint) url() string { return e.scheme + "://" + e.host }

func eachProtocol(t *testing.T, server *servers.ClickHouse, test func(*testing.T, endpoint)) {
	t.Run("native", func(t *testing.T) { test(t, endpoint{"clickhouse", server.Address()}) })
	t.Run("http", func(t *testing.T) { test(t, endpoint{"http", server.HTTPAddress()}) })
}

func tryConnect(t *testing.T, url string, login Login) (*Conn, error) {
	t.Helper()
	address, err := Parse(url, login)
	servers.Must(t, err)
	conn, err := address.Connect(t.Context())
	if err == nil {
		t.Cleanup(conn.Close)
	}
	return conn, err
}

func connect(t *testing.T, url string, login Login) *Conn {
	t.Helper()
	conn, err := tryConnect(t, url, login)
	servers.Must(t, err)
	return conn
}

func newTable(t *testing.T, server *servers.ClickHouse, definition string) string {
	t.Helper()
	database := server.NewDatabase(t).Create(t)
	database.Exec(t, "CREATE TABLE t "+definition)
	return database.Name + ".t"
}

func wantColumn(t *testing.T, conn *Conn, query string, want ...string) {
	t.Helper()
	rows, err := conn.Strings(t.Context(), query)
	servers.Must(t, err)
	if got := slices.Concat(rows...); !slices.Equal(got, want) {
		t.Errorf("%s gave %q, want %q", query, got, want)
	}
}

func wantFault(t *testing.T, err error, class fault.Class, says string) {
	t.Helper()
	if err == nil || fault.ClassOf(err) != class || !strings.Contains(err.Error(), says) {
		t.Fatalf("got %v of class %d; want class %d and %q", err, fault.ClassOf(err), class, says)
	}
}

func ids(values ...int64) proto.Input { return proto.Input{{Name: "id", Data: proto.ColInt64(values)}} }

func TestRowsComeBackByTheKeysOfAnExternalTable(t *testing.T) {
	const rows, name = 150_000, "a `b`\\ 'é'\n{c}"
	server := servers.SharedClickHouse(t)
	eachProtocol(t, server, func(t *testing.T, at endpoint) {
		conn := connect(t, at.url(), tester)
		table := newTable(t, server, "(id Int64, "+Quote(name)+" LowCardinality(String)) ENGINE = MergeTree ORDER BY id")
		var keys proto.ColInt64
		var texts proto.ColStr
		for i := range int64(rows) {
			keys.Append(i)
			texts.Append(fmt.Sprint("\xff\x00", i))
		}
		servers.Must(t, conn.Insert(t.Context(), table, proto.Input{{Name: "id", Data: keys}, {Name: name, Data: &texts}}))

		var got proto.ColStr
		next := 1
		query := fmt.Sprintf("SELECT CAST(%s AS String) FROM %s WHERE id IN wanted ORDER BY id", Quote(name), table)
		servers.Must(t, conn.Select(t.Context(), query, proto.Results{{Data: &got}}, func() error {
			for i := range got.Rows() {
				if got.Row(i) != texts.Row(next) {
					return fmt.Errorf("row %d is %q", next, got.Row(i))
				}
				next++
			}
			return nil
		}, External{Name: "wanted", Data: proto.Input{{Name: name, Data: keys[1:]}}}))
		if next != rows {
			t.Errorf("the rows ended at %d", next)
		}
		wantColumn(t, conn, "SELECT "+Literal(name+"\x00\xff"), name+"\x00\xff")
		wantColumn(t, conn, "SELECT '' WHERE 0")
		servers.Must(t, conn.Exec(t.Context(), "SELECT 1, 'rows are discarded'"))
	})
}

// Over HTTP a block follows its statement, and starts with its number of columns, which can look like white space.
func TestAnyNumberOfColumnsIsInserted(t *testing.T) {
	server := servers.SharedClickHouse(t)
	eachProtocol(t, server, func(t *testing.T, at endpoint) {
		conn := connect(t, at.url(), tester)
		for _, count := range []int{9, 10, 13, 32, 59} {
			var input proto.Input
			var columns []string
			for i := range count {
				input = append(input, proto.InputColumn{Name: "c" + strconv.Itoa(i), Data: proto.ColInt8{7}})
				columns = append(columns, input[i].Name+" Int8")
			}
			table := newTable(t, server, "("+strings.Join(columns, ", ")+") ENGINE = Memory")
			servers.Must(t, conn.Insert(t.Context(), table, input))
			wantColumn(t, conn, "SELECT toString(c0) FROM "+table, "7")
		}
	})
}

func TestColumnNarrowedByHandIsNotWrapped(t *testing.T) {
	server := servers.SharedClickHouse(t)
	eachProtocol(t, server, func(t *testing.T, at endpoint) {
		table := newTable(t, server, "(id Int8) ENGINE = Memory")
		wantFault(t, connect(t, at.url(), tester).Insert(t.Context(), table, ids(300)), fault.Operator, "Int8")
	})
}

func TestProfileCannotLoseWritesOrCutReads(t *testing.T) {
	all := []string{"GRANT ALL ON *.*"}
	server := servers.NewClickHouse(t,
		servers.ClickHouseAccount{Name: "hasty", Grants: all, Settings: servers.Properties{
			"async_insert": "1", "wait_for_async_insert": "0", "async_insert_busy_timeout_ms": "60000",
			"async_insert_use_adaptive_busy_timeout": "0", "insert_deduplication_token": "same", "deduplicate_insert": "enable",
			"limit": "1", "offset": "1", "final": "1", "extremes": "1", "use_query_cache": "1", "additional_result_filter": "0",
		}},
		servers.ClickHouseAccount{Name: "limited", Grants: all, Settings: servers.Properties{
			"max_result_rows": "100", "result_overflow_mode": "break", "max_block_size": "10",
		}},
		servers.ClickHouseAccount{Name: "reader", Grants: all, Settings: servers.Properties{"readonly": "1"}},
		servers.ClickHouseAccount{Name: "stranger", Grants: []string{"GRANT SELECT ON *.*"}})
	eachProtocol(t, server, func(t *testing.T, at endpoint) {
		as := func(user string) Login { return Login{User: user, Password: servers.ClickHousePassword} }
		table := newTable(t, server, "(id Int64) ENGINE = ReplacingMergeTree ORDER BY id SETTINGS non_replicated_deduplication_window = 100")
		server.Admin().Exec(t, "SYSTEM STOP MERGES "+table)
		conn := connect(t, at.url(), as("hasty"))
		var want []string
		for _, id := range []int64{1, 1, 2} {
			servers.Must(t, conn.Insert(t.Context(), table, ids(id)))
			want = append(want, strconv.FormatInt(id, 10))
			wantColumn(t, conn, "SELECT toString(id) FROM "+table+" ORDER BY id", want...)
		}

		_, err := connect(t, at.url(), as("limited")).Strings(t.Context(), "SELECT toString(number) FROM numbers(1000)")
		wantFault(t, err, fault.Operator, "Limit for result exceeded")
		_, err = tryConnect(t, at.url(), as("reader"))
		wantFault(t, err, fault.Operator, "give `reader` a profile")
		err = connect(t, at.url(), as("stranger")).Insert(t.Context(), table, ids(1))
		wantFault(t, err, fault.Operator, "run: GRANT INSERT(id) ON "+table+" TO `stranger`")
	})
}

func TestFailuresAreClassifiedAndLeaveTheConnectionUsable(t *testing.T) {
	server := servers.SharedClickHouse(t)
	eachProtocol(t, server, func(t *testing.T, at endpoint) {
		conn := connect(t, at.url(), tester)
		table := newTable(t, server, "(id Int64) ENGINE = MergeTree ORDER BY id SETTINGS parts_to_throw_insert = 1")
		servers.Must(t, conn.Insert(t.Context(), table, ids(1)))
		wantFault(t, conn.Insert(t.Context(), table, ids(2)), fault.Transient, "Too many parts")
		if err := conn.Insert(t.Context(), table+"x", ids(make([]int64, 1<<20)...)); !HasCode(err, proto.ErrUnknownTable) {
			t.Errorf("an insert into no table gave %v", err)
		}
		_, err := conn.Strings(t.Context(), "SELECT toString(number + throwIf(number = 400000, 'late')) FROM numbers(500000)")
		wantFault(t, err, fault.Operator, "late")
		own := errors.New("the caller's own")
		if err := conn.Select(t.Context(), "SELECT 'a'", proto.Results{{Data: new(proto.ColStr)}}, func() error { return own }); !errors.Is(err, own) {
			t.Errorf("the caller's error came back as %v", err)
		}
		wantColumn(t, conn, "SELECT toString(id) FROM "+table, "1")
	})
}

func TestTransientCodesHaveTheirNames(t *testing.T) {
	conn := connect(t, servers.SharedClickHouse(t).Admin().URL(), Login{})
	for code, name := range passing {
		wantColumn(t, conn, fmt.Sprintf("SELECT toString(errorCodeToName(%d))", int(code)), name)
	}
}

func TestCancelledStatementReturnsAndKeepsItsIDWhileItRuns(t *testing.T) {
	server := servers.SharedClickHouse(t)
	eachProtocol(t, server, func(t *testing.T, at endpoint) {
		first, second := connect(t, at.url(), tester), connect(t, at.url(), tester)
		named := WithQueryID(t.Context(), t.Name())
		ctx, cancel := context.WithCancel(named)
		defer cancel()
		ended := make(chan error, 1)
		go func() { ended <- first.Exec(ctx, "SELECT sum(sleep(1)) FROM numbers(60) SETTINGS max_block_size = 1") }()
		servers.Eventually(t, func(ctx context.Context) error {
			return second.Exec(ctx, "SELECT throwIf(count() = 0) FROM system.processes WHERE query_id = "+Literal(t.Name()))
		})
		wantFault(t, second.Exec(named, "SELECT 1"), fault.Transient, "already running")
		cancel()
		if err := <-ended; !errors.Is(err, context.Canceled) {
			t.Errorf("the statement ended with %v", err)
		}
	})
}

func TestFrozenOrDeadServerIsAnOutageButASlowOneIsNot(t *testing.T) {
	defer func(usual time.Duration) { patience = usual }(patience)
	patience = time.Second
	server := servers.NewClickHouse(t)
	eachProtocol(t, server, func(t *testing.T, at endpoint) {
		conn := connect(t, at.url(), tester)
		// On a busy machine a probe may really take longer than this patience.
		servers.Eventually(t, func(ctx context.Context) error { return conn.Exec(ctx, "SELECT sleep(2.2)") })
		servers.Must(t, server.Freeze())
		wantFault(t, conn.Exec(t.Context(), "SELECT sleep(2.2)"), fault.Transient, "stopped answering")
		servers.Must(t, server.Kill())
		wantFault(t, conn.Exec(t.Context(), "SELECT 1"), fault.Transient, "refused")

		spare := endpoint{host: servers.SharedClickHouse(t).Address()}
		if at.scheme == "http" {
			spare.host = servers.SharedClickHouse(t).HTTPAddress()
		}
		wantColumn(t, connect(t, at.url()+","+spare.host, tester), "SELECT 'spare'", "spare")
		servers.Must(t, server.Start(t.Context()))
		wantColumn(t, conn, "SELECT 'back'", "back")
	})
}

func TestWrongPasswordIsExplainedAndNotRepeated(t *testing.T) {
	server := servers.SharedClickHouse(t)
	for _, url := range []string{"http://" + server.HTTPAddress(), "clickhouse://" + server.Address()} {
		_, err := tryConnect(t, url, Login{User: servers.ClickHouseUser, Password: "wrong-s3cret"})
		wantFault(t, err, fault.Operator, "check the user and the password")
		if !IsLoginFailure(err) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("a wrong password gave %v", err)
		}
	}
}

func TestPortOfAnotherProtocolIsExplained(t *testing.T) {
	server := servers.SharedClickHouse(t)
	native, plainHTTP := server.Address(), server.HTTPAddress()
	for _, url := range []string{"clickhouse://" + plainHTTP, "clickhouses://" + plainHTTP, "https://" + plainHTTP, "http://" + native} {
		_, err := tryConnect(t, url, tester)
		wantFault(t, err, fault.Operator, portRemedy)
	}
}

func TestTLSVerifiesTheServer(t *testing.T) {
	authority, err := servers.NewAuthority(t.TempDir())
	servers.Must(t, err)
	identity, err := authority.Issue("server")
	servers.Must(t, err)
	eachProtocol(t, servers.SharedClickHouse(t), func(t *testing.T, at endpoint) {
		host := terminateTLS(t, identity, at.host)
		url := at.scheme + "s://" + host
		wantColumn(t, connect(t, url+"?sslrootcert="+authority.CertificateFile, tester), "SELECT 'safe'", "safe")
		wantColumn(t, connect(t, url+"?skip_verify=true", tester), "SELECT 'unsafe'", "unsafe")
		_, err := tryConnect(t, url, tester)
		wantFault(t, err, fault.Operator, "sslrootcert")
		if _, err = tryConnect(t, at.scheme+"://"+host, tester); err == nil || !strings.Contains(err.Error(), portRemedy) {
			t.Errorf("no TLS to a port with it gave %v", err)
		}
	})
}

// terminateTLS stands in front of a port, since the engine that tests use cannot serve TLS.
func terminateTLS(t *testing.T, identity servers.Identity, backend string) string {
	t.Helper()
	certificate, err := tls.LoadX509KeyPair(identity.CertificateFile, identity.KeyFile)
	servers.Must(t, err)
	listener, err := tls.Listen("tcp", servers.Host+":0", &tls.Config{Certificates: []tls.Certificate{certificate}})
	servers.Must(t, err)
	return serve(t, listener, func(client net.Conn) {
		server, err := new(net.Dialer).DialContext(t.Context(), "tcp", backend)
		if err != nil {
			return
		}
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
	})
}

func serve(t *testing.T, listener net.Listener, handle func(net.Conn)) (host string) {
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				handle(client)
			}()
		}
	}()
	return listener.Addr().String()
}
