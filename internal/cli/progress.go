package cli

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/human"
	"github.com/rowtide/rowtide/internal/source"
)

const (
	redrawInterval = 100 * time.Millisecond
	logInterval    = 10 * time.Second
	barWidth       = 20
)

// progressDisplay shows how far a copy has got, as a bar or as occasional lines in the log.
type progressDisplay struct {
	log    *slog.Logger
	screen *screen
	asBar  bool
}

// follow samples the progress until ctx ends.
func (d progressDisplay) follow(ctx context.Context, sample func() source.Progress) {
	defer d.screen.show("")
	ticker := time.NewTicker(redrawInterval)
	defer ticker.Stop()
	var current copying
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			current.update(sample(), now)
			d.present(&current, now)
		}
	}
}

func (d progressDisplay) present(current *copying, now time.Time) {
	switch {
	case current.Table == "":
		d.screen.show("")
	case d.asBar:
		d.screen.show(current.bar())
	case now.Sub(current.reported) >= logInterval:
		current.reported = now
		d.log.Info("copying", "table", current.Table, "rows", current.Rows, "done", current.percent(), "left", current.left())
	}
}

// copying is a copy that is being watched.
type copying struct {
	source.Progress
	began, reported time.Time
	elapsed         time.Duration
}

func (c *copying) update(progress source.Progress, now time.Time) {
	// Rows fall when an outage has made the copy start over.
	if c.Table == "" || progress.Rows < c.Rows {
		c.began, c.reported = now, now
	}
	progress.Fraction = min(max(progress.Fraction, 0), 1)
	c.Progress, c.elapsed = progress, now.Sub(c.began)
}

func (c *copying) percent() string { return strconv.Itoa(int(100*c.Fraction)) + "%" }

// left estimates the time to go, once there is enough to go by.
func (c *copying) left() string {
	if c.elapsed < time.Second || c.Fraction < 0.001 {
		return "unknown"
	}
	left := time.Duration(float64(c.elapsed) * (1 - c.Fraction) / c.Fraction)
	return human.Duration(max(left.Round(time.Second), time.Second))
}

func (c *copying) bar() string {
	filled := int(c.Fraction * barWidth)
	text := fmt.Sprintf("[%s%s] %4s  %s rows", strings.Repeat("#", filled), strings.Repeat("-", barWidth-filled),
		c.percent(), human.Count(c.Rows))
	if left := c.left(); left != "unknown" {
		text += ", " + left + " left"
	}
	return text + "  " + human.Line(c.Table)
}
