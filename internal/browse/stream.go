package browse

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source"
	"github.com/rowtide/rowtide/internal/source/kafka"
)

const (
	flushSize = 64 << 10
	// longestSilence keeps proxies from closing a stream, and lets a client tell a quiet topic from a worker that has gone.
	longestSilence = 15 * time.Second

	noticePrefix, barePrefix = `{"notice":`, `{"value":`
)

// Notice is a line of a stream that is no record.
type Notice struct {
	Kind NoticeKind `json:"notice"`
	// Offsets says how many were Skipped.
	Offsets int64 `json:"offsets,omitempty"`
	// Message says why the stream Failed.
	Message string `json:"message,omitempty"`
}

// NoticeKind says what has happened.
type NoticeKind string

// The kinds. A stream whose last line is neither Ended nor Failed has been broken off.
const (
	CaughtUp NoticeKind = "caught_up"
	Skipped  NoticeKind = "skipped"
	Waiting  NoticeKind = "waiting"
	Ended    NoticeKind = "ended"
	Failed   NoticeKind = "failed"
)

// errTooFast interrupts the following of a topic that exceeds the query's rate.
var errTooFast = errors.New("the topic is too fast")

// stream implements kafka.Visitor.
type stream struct {
	liner
	output  io.Writer
	pending []byte
	written time.Time

	// While the rate is limited, shown counts the records since second.
	limited bool
	second  time.Time
	shown   int
}

// Stream writes a line of JSON for each record, and for each Notice. No line has anything that a terminal would obey. A failure is the
// last line, as explain spells it.
func (r *Reader) Stream(ctx context.Context, query Query, output io.Writer, explain func(error) error) {
	s := &stream{liner: liner{Reader: r, Query: query, deleted: map[int32][]byte{}}, output: output, written: time.Now()}
	last := Notice{Kind: Ended}
	if err := fault.Contain(func() error { return s.run(ctx) }); err != nil {
		last = Notice{Kind: Failed, Message: explain(err).Error()}
	}
	_ = s.notify(last) // Fails only once nobody is reading.
}

func (s *stream) run(ctx context.Context) error {
	next, until, err := s.span(ctx)
	if err != nil {
		return err
	}
	if err := s.log.Read(ctx, &next, until, s); err != nil || !s.Follow {
		return err
	}
	if err := s.notify(Notice{Kind: CaughtUp}); err != nil {
		return err
	}
	s.limited = s.Rate > 0
	for {
		if err := s.log.Read(ctx, &next, nil, s); !errors.Is(err, errTooFast) {
			return err
		}
		if err := s.skipAhead(ctx, next); err != nil {
			return err
		}
	}
}

func (s *stream) span(ctx context.Context) (from, until kafka.Offsets, err error) {
	if s.Last != nil {
		return s.last(ctx, *s.Last)
	}
	if from, err = s.log.Starts(ctx); err != nil {
		return nil, nil, err
	}
	if s.Follow {
		until, err = s.log.StableEnds(ctx)
	} else {
		until, err = s.log.Ends(ctx)
	}
	return from, until, err
}

// skipAhead waits for the next second, then leaves no more to read than that allows. What is skipped is never fetched.
func (s *stream) skipAhead(ctx context.Context, next kafka.Offsets) error {
	if err := s.flush(); err != nil {
		return err
	}
	if err := source.Sleep(ctx, time.Until(s.second.Add(time.Second))); err != nil {
		return err
	}
	ends, err := s.log.StableEnds(ctx)
	if err != nil {
		return err
	}
	var skipped int64
	for partition, end := range ends {
		resume := max(next[partition], end-int64(max(s.Rate/len(ends), 1)))
		skipped, next[partition] = skipped+resume-next[partition], resume
	}
	if skipped == 0 {
		return nil
	}
	return s.notify(Notice{Kind: Skipped, Offsets: skipped})
}

func (s *stream) Visit(record kafka.Raw) (err error) {
	if s.limited {
		if time.Since(s.second) >= time.Second {
			s.second, s.shown = time.Now(), 0
		}
		if s.shown++; s.shown > s.Rate {
			return errTooFast
		}
	}
	if s.pending, err = s.append(s.pending, record); err != nil || len(s.pending) < flushSize {
		return err
	}
	return s.flush()
}

func (s *stream) Rest() error {
	if len(s.pending) == 0 && time.Since(s.written) > longestSilence {
		return s.notify(Notice{Kind: Waiting})
	}
	return s.flush()
}

func (s *stream) notify(notice Notice) error {
	line, _ := json.Marshal(notice) // Strings and numbers cannot fail.
	s.pending = append(appendHarmless(s.pending, line), '\n')
	return s.flush()
}

func (s *stream) flush() error {
	if len(s.pending) == 0 {
		return nil
	}
	_, err := s.output.Write(s.pending)
	s.pending, s.written = s.pending[:0], time.Now()
	return err
}
