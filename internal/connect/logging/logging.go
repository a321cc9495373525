// Package logging gives named loggers whose levels can be changed while the worker runs, as Connect's
// /admin/loggers does.
//
// Names form a tree by their dots, and a logger has the level of its nearest ancestor that has been given one.
package logging

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"math"
	"strings"
	"sync"
	"time"
)

// Root is the ancestor of all loggers.
const Root = "root"

// Level is the name of a level in log4j.
type Level string

// Info is the level that a worker starts with, and Warn that of a command whose output is a report.
const (
	Info Level = "INFO"
	Warn Level = "WARN"
)

var thresholds = map[Level]slog.Level{
	"ALL": math.MinInt, "TRACE": slog.LevelDebug - 4, "DEBUG": slog.LevelDebug, Info: slog.LevelInfo,
	Warn: slog.LevelWarn, "ERROR": slog.LevelError, "FATAL": slog.LevelError + 4, "OFF": math.MaxInt,
}

// ParseLevel reads a level in any letter case.
func ParseLevel(name string) (level Level, known bool) {
	level = Level(strings.ToUpper(name))
	_, known = thresholds[level]
	return level, known
}

// Setting is a logger's level.
type Setting struct {
	Level Level
	// Modified is zero for the level that the worker started with.
	Modified time.Time
}

// Loggers is a tree of loggers that write to one place. It is safe for concurrent use.
type Loggers struct {
	output slog.Handler

	mutex    sync.RWMutex
	settings map[string]Setting
}

// New returns loggers that are all at one level, and write lines of key=value pairs.
func New(output io.Writer, level Level) *Loggers {
	return newLoggers(slog.NewTextHandler(output, nil), level)
}

// NewJSON is New with a JSON object on each line.
func NewJSON(output io.Writer, level Level) *Loggers {
	return newLoggers(slog.NewJSONHandler(output, &slog.HandlerOptions{ReplaceAttr: spelled}), level)
}

func newLoggers(output slog.Handler, level Level) *Loggers {
	return &Loggers{output: output, settings: map[string]Setting{Root: {Level: level}}}
}

// spelled gives a value the text that it has in the other format. As JSON, a duration or an LSN would be a bare number, and a
// struct would show fields that its String method hides.
func spelled(_ []string, attribute slog.Attr) slog.Attr {
	if kind := attribute.Value.Kind(); kind == slog.KindAny || kind == slog.KindDuration {
		attribute.Value = slog.StringValue(attribute.Value.String())
	}
	return attribute
}

// Named returns a logger.
func (l *Loggers) Named(name string) *slog.Logger {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.settings[name] = l.inherited(name)
	return slog.New(handler{l.output, l, name})
}

func (l *Loggers) inherited(name string) Setting {
	for {
		if setting, found := l.settings[name]; found {
			return setting
		}
		dot := strings.LastIndexByte(name, '.')
		if dot < 0 {
			return l.settings[Root]
		}
		name = name[:dot]
	}
}

// Settings returns every logger that has been used or set, by name.
func (l *Loggers) Settings() map[string]Setting {
	l.mutex.RLock()
	defer l.mutex.RUnlock()
	return maps.Clone(l.settings)
}

// Set gives a level to a logger and all below it, and returns their names.
func (l *Loggers) Set(name string, level Level) (changed []string) {
	if strings.EqualFold(name, Root) {
		name = Root
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	setting := Setting{level, time.Now()}
	l.settings[name] = setting
	for other := range l.settings {
		if name == Root || other == name || strings.HasPrefix(other, name+".") {
			l.settings[other] = setting
			changed = append(changed, other)
		}
	}
	return changed
}

type handler struct {
	slog.Handler
	loggers *Loggers
	name    string
}

func (h handler) Enabled(_ context.Context, level slog.Level) bool {
	h.loggers.mutex.RLock()
	defer h.loggers.mutex.RUnlock()
	return level >= thresholds[h.loggers.settings[h.name].Level]
}

func (h handler) WithAttrs(attributes []slog.Attr) slog.Handler {
	h.Handler = h.Handler.WithAttrs(attributes)
	return h
}

func (h handler) WithGroup(name string) slog.Handler {
	h.Handler = h.Handler.WithGroup(name)
	return h
}
