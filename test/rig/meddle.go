package rig

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

// A link is one connection through a proxy.
type link struct{ client, server *net.TCPConn }

func (l *link) close() {
	_ = l.client.Close()
	_ = l.server.Close()
}

func (l *link) reset() {
	_ = l.client.SetLinger(0)
	_ = l.server.SetLinger(0)
	l.close()
}

type direction bool

const request, reply direction = true, false

// A meddler sees bytes on their way, and says whether they go on.
type meddler func(l *link, way direction, data []byte) (pass bool)

// tapped reads what a proxy's meddler lets pass.
type tapped struct {
	io.Reader
	proxy *Proxy
	link  *link
	way   direction
}

func (t *tapped) Read(data []byte) (int, error) {
	count, err := t.Reader.Read(data)
	t.proxy.mutex.Lock()
	meddle, rewrite := t.proxy.meddler, t.proxy.rewrite
	t.proxy.mutex.Unlock()
	if count > 0 && meddle != nil && !meddle(t.link, t.way, data[:count]) {
		return 0, err
	}
	if rewrite != nil && t.way == reply {
		copy(data, rewrite(data[:count]))
	}
	return count, err
}

// A Fired succeeds once a fault has met some traffic.
type Fired func(context.Context) error

func firedAfter(count *atomic.Int64, least int64, otherwise string) Fired {
	return func(context.Context) error {
		if count.Load() < least {
			return errors.New(otherwise)
		}
		return nil
	}
}

func (p *Proxy) meddle(m meddler) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.meddler = m
}

// Blackhole discards all that either end sends, until Sever or Reset.
func (p *Proxy) Blackhole() Fired {
	var swallowed atomic.Int64
	p.meddle(func(*link, direction, []byte) bool {
		swallowed.Add(1)
		return false
	})
	return firedAfter(&swallowed, 1, "nothing was sent into the black hole")
}

// Delay makes each of the next few packets late.
func (p *Proxy) Delay(packets int64, by time.Duration) Fired {
	var seen, delayed atomic.Int64
	p.meddle(func(*link, direction, []byte) bool {
		if seen.Add(1) <= packets {
			time.Sleep(by)
			delayed.Add(1)
		}
		return true
	})
	return firedAfter(&delayed, packets, "too little was sent to be delayed")
}

// DropReply forwards the next request that matches, and ends its connection instead of passing on the reply.
// The server has then acted, and its client cannot know. Replies pass until one is final.
func (p *Proxy) DropReply(matches, final func([]byte) bool) Fired {
	var asking atomic.Pointer[link]
	var dropped atomic.Int64
	p.meddle(func(l *link, way direction, data []byte) bool {
		if way == request && matches(data) {
			asking.CompareAndSwap(nil, l)
		}
		if way == request || asking.Load() != l || !final(data) {
			return true
		}
		l.close()
		dropped.Add(1)
		return false
	})
	return firedAfter(&dropped, 1, "no such request was answered")
}

// ErrNotActed says that the request which Before waits for has not come, or has not been let go.
var ErrNotActed = errors.New("no such request has been held and let go")

// Before holds the next request that matches until something else has been done, and reports how that went.
func (p *Proxy) Before(matches func([]byte) bool, act func() error) Fired {
	var first sync.Once
	var outcome atomic.Pointer[error]
	outcome.Store(new(ErrNotActed))
	p.meddle(func(_ *link, way direction, data []byte) bool {
		if way == request && matches(data) {
			first.Do(func() { outcome.Store(new(act())) })
		}
		return true
	})
	return func(context.Context) error { return *outcome.Load() }
}

// A Manner is a way in which a connection ends while its client waits for an answer.
type Manner string

// The manners.
const (
	Unanswered   Manner = "closed with no answer"
	HalfAnswered Manner = "closed in the middle of the answer"
	Answered     Manner = "closed after the answer's first packet"
	WithReset    Manner = "reset with no answer"
)

// Manners lists every manner.
var Manners = []Manner{Unanswered, HalfAnswered, Answered, WithReset}

// CutExchange counts the times that the server begins to answer, on any connection, and ends that connection at one of them.
func (p *Proxy) CutExchange(number int64, manner Manner) Fired {
	var exchanges atomic.Int64
	var answering sync.Map
	p.meddle(func(l *link, way direction, data []byte) bool {
		if way == request {
			answering.Delete(l)
			return true
		}
		if _, begun := answering.Swap(l, nil); begun || exchanges.Add(1) != number {
			return true
		}
		switch manner {
		case HalfAnswered:
			_, _ = l.client.Write(data[:len(data)/2])
		case Answered:
			_, _ = l.client.Write(data)
		case WithReset:
			l.reset()
		case Unanswered:
		}
		l.close()
		return false
	})
	return firedAfter(&exchanges, number, "there were too few exchanges")
}

// ImpersonateBroker puts the proxy's address for a Kafka broker's in its replies, which keeps clients on the proxy.
func (p *Proxy) ImpersonateBroker() {
	spell := func(address string) []byte {
		parsed := netip.MustParseAddrPort(address)
		return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	broker, proxy := spell(p.upstream), spell(p.Address)
	p.rewrite = func(reply []byte) []byte { return bytes.ReplaceAll(reply, broker, proxy) }
}
