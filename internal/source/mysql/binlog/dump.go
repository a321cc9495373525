package binlog

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/rowtide/rowtide/internal/myconnect"
)

// Request says where to start reading.
type Request struct {
	// ServerID must differ from that of every other replica of the server. A dump with zero disturbs no other, and
	// does not wait for more: it ends with io.EOF.
	ServerID uint32
	// From is where to start, unless there are GTIDs. It lies between transactions.
	From Position
	// GTIDs, unless nil, asks for every transaction that is not among them. Events then start at the top of a
	// file, before the place that the GTIDs stand for.
	GTIDs *GTIDSet
	// Heartbeat is how often a server with nothing to send says so. It is a second by default.
	Heartbeat time.Duration
}

// leastPatience allows for a server that is slow to find its place, during which it sends no heartbeats.
const leastPatience = time.Minute

// Reader yields the events of a dump.
type Reader struct {
	feed   *myconnect.Feed
	parser parser
	// finite says that the dump is to end with the log, and ended that it has.
	finite, ended bool
	// unreached is a start that the protocol's 32 bits cannot name. It is reached by reading its file from the top.
	unreached Position
}

// Dump gives a connection over to reading the log, until the context ends. The caller closes the connection. If the
// server refuses the request, that is the error of the first events.
func Dump(ctx context.Context, conn *myconnect.Conn, request Request) (*Reader, error) {
	heartbeat := cmp.Or(request.Heartbeat, time.Second)
	// Naming an algorithm says that checksums are understood, and is how the events before the first file are sent.
	// MariaDB's fourth level of capability is that of GTIDs. MySQL 8.0.26 gave the variables second names.
	setup := fmt.Sprintf(`SET lc_messages = 'en_US', @master_binlog_checksum = 'CRC32', @source_binlog_checksum = 'CRC32',
		@master_heartbeat_period = %d, @source_heartbeat_period = %[1]d, @mariadb_slave_capability = 4`, heartbeat.Nanoseconds())
	reader := &Reader{parser: parser{server: conn.Server, checksummed: true}, finite: request.ServerID == 0}
	switch {
	case request.GTIDs != nil:
		request.From = Position{Offset: firstOffset}
		if conn.Server.MariaDB {
			setup += ", @slave_connect_state = " + myconnect.Literal(request.GTIDs.String())
		}
	case request.From.Offset > math.MaxUint32:
		reader.unreached, request.From.Offset = request.From, firstOffset
	}
	if err := conn.Exec(ctx, setup); err != nil {
		return nil, err
	}
	command, arguments := request.command(conn.Server.MariaDB)
	var err error
	reader.feed, err = conn.Subscribe(ctx, command, arguments, max(leastPatience, 3*heartbeat))
	return reader, err
}

func (r Request) command(mariaDB bool) (command byte, arguments []byte) {
	// The same bit asks MariaDB for the statements behind rows, without which positions could not be counted, and
	// MySQL for heartbeats with 64 bits.
	flags := uint16(0x02)
	const withoutWaiting, throughGTIDs = 0x01, 0x04
	if r.ServerID == 0 {
		flags |= withoutWaiting
	}
	order := binary.LittleEndian
	if r.GTIDs == nil || mariaDB {
		arguments = order.AppendUint32(arguments, uint32(max(r.From.Offset, firstOffset)))
		arguments = order.AppendUint16(arguments, flags)
		arguments = order.AppendUint32(arguments, r.ServerID)
		return mysql.COM_BINLOG_DUMP, append(arguments, r.From.File...)
	}
	gtids := r.GTIDs.encode()
	arguments = order.AppendUint16(arguments, flags|throughGTIDs)
	arguments = order.AppendUint32(arguments, r.ServerID)
	arguments = order.AppendUint32(arguments, 0) // The length of the file's name.
	arguments = order.AppendUint64(arguments, firstOffset)
	arguments = order.AppendUint32(arguments, uint32(len(gtids)))
	return mysql.COM_BINLOG_DUMP_GTID, append(arguments, gtids...)
}

// Next waits for an event. After an error the reader is of no more use.
func (r *Reader) Next() (*Event, error) {
	for r.unreached != (Position{}) {
		if description, err := r.approach(); description != nil || err != nil {
			return description, err
		}
	}
	return r.next()
}

// approach reads an event that lies before the start. It returns only the file's description, placed at the start, as
// the server would send it.
func (r *Reader) approach() (*Event, error) {
	start := r.unreached
	event, err := r.next()
	if err != nil && !r.ended {
		return nil, err
	}
	switch progress := r.parser.progress; {
	case r.ended, progress.Heartbeat, event.File != start.File, event.End > start.Offset:
		return nil, diverged(fmt.Errorf("no event starts at %v", start))
	case progress.Describes:
		description := *event
		description.Start, description.End = start.Offset, start.Offset
		return &description, nil
	case event.End == start.Offset && !r.parser.payload.more():
		r.unreached = Position{}
	}
	return nil, nil
}

func (r *Reader) next() (*Event, error) {
	if r.parser.payload.more() {
		return r.parser.parseInner()
	}
	data, err := r.feed.Next()
	switch {
	case err == nil:
		return r.parser.parse(data)
	case !errors.Is(err, myconnect.ErrFeedEnded):
		return nil, explain(err)
	case r.finite:
		r.ended = true
		return nil, io.EOF
	}
	return nil, err
}

// Drained reports whether Next may have to wait for the server to log more.
func (r *Reader) Drained() bool { return !r.parser.payload.more() && r.feed.Drained() }

// Begun returns when a file was made. It disturbs no other reader, and leaves the connection of no more use.
func Begun(ctx context.Context, conn *myconnect.Conn, file string) (time.Time, error) {
	reader, err := Dump(ctx, conn, Request{From: Position{file, firstOffset}})
	if err != nil {
		return time.Time{}, err
	}
	for {
		event, err := reader.Next()
		if err != nil {
			return time.Time{}, err
		}
		if progress, found := event.Body.(*Progress); found && progress.Describes {
			return time.Unix(int64(event.Timestamp), 0), nil
		}
	}
}
