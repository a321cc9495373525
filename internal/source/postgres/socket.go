package postgres

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// narrowBuffer holds several of loopback's 64 KiB packets. With room for one, TCP now and then waits 200 ms for the window.
	narrowBuffer = 128 << 10
	// nearby is the longest round trip at which that buffer still carries more than a server can decode.
	nearby = time.Millisecond
	// gatherPause is long enough for the window to shut. It follows a run of small reads, which shows that the server
	// has nothing waiting. One alone could be the start of a burst.
	gatherPause = 8 * time.Millisecond
	smallRead   = 16 << 10
	smallRun    = 4
)

// socket is a replication connection below any TLS. It makes a backlog cheaper for the server to send.
//
// A WAL sender writes each message by itself, and while our receive window is open each becomes a packet, which costs
// more than decoding it. With a small window and a pause between reads the window is mostly shut, and the server's
// kernel joins the messages into large packets. That doubles the rate.
type socket struct {
	net.Conn
	buffer *bufio.Reader
	// smallReads counts the latest reads from the network that found little.
	smallReads int

	// gathering turns the pauses on, and drained says that nothing is left in the buffer.
	gathering, drained atomic.Bool
}

func dialSockets(dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &socket{Conn: conn, buffer: bufio.NewReaderSize(conn, narrowBuffer)}, nil
	}
}

// socketOf takes a connection that was made through dialSockets.
func socketOf(sender *pgconn.PgConn) *socket {
	conn := sender.Conn()
	if encrypted, isTLS := conn.(*tls.Conn); isTLS {
		conn = encrypted.NetConn()
	}
	return conn.(*socket)
}

func (s *socket) Read(into []byte) (int, error) {
	refills := s.buffer.Buffered() == 0
	if refills && s.smallReads >= smallRun && s.gathering.Load() {
		s.smallReads = 0
		time.Sleep(gatherPause)
	}
	read, err := s.buffer.Read(into)
	if refills {
		if s.smallReads++; read+s.buffer.Buffered() >= smallRead {
			s.smallReads = 0
		}
	}
	s.drained.Store(s.buffer.Buffered() == 0)
	return read, err
}

// narrowWindow leaves a distant server the window that the system chooses.
func (s *socket) narrowWindow(ctx context.Context, sender *pgconn.PgConn) error {
	// A busy machine makes a round trip look longer, never shorter.
	const tries = 5
	for range tries {
		began := time.Now()
		// The driver's own ping is a comment, which the WAL senders of older releases refuse.
		if err := sender.Exec(ctx, "SELECT 1").Close(); err != nil {
			return err
		}
		if conn, isTCP := s.Conn.(*net.TCPConn); isTCP && time.Since(began) < nearby {
			return conn.SetReadBuffer(narrowBuffer)
		}
	}
	return nil
}
