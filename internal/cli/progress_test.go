package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/rowtide/rowtide/internal/source"
)

func TestBarEstimatesFromTheCurrentAttempt(t *testing.T) {
	var current copying
	start := time.Now()
	for _, step := range []struct {
		second   int
		progress source.Progress
		want     string
	}{
		{0, source.Progress{Table: "public.a"}, "[--------------------]   0%  0 rows  public.a"},
		{30, source.Progress{Table: "public.a", Rows: 1_002_003, Fraction: 0.25}, "[#####---------------]  25%  1,002,003 rows, 1m30s left  public.a"},
		{60, source.Progress{Table: "public.a", Rows: 5}, "[--------------------]   0%  5 rows  public.a"},
		{70, source.Progress{Table: "a\x1b[2J", Rows: 50, Fraction: 0.5}, `[##########----------]  50%  50 rows, 10s left  a\u001b[2J`},
	} {
		current.update(step.progress, start.Add(time.Duration(step.second)*time.Second))
		if got := current.bar(); got != step.want {
			t.Errorf("got  %s\nwant %s", got, step.want)
		}
	}
}

func TestLogLinesGoAboveTheStatus(t *testing.T) {
	var output strings.Builder
	screen := newScreen(&output)
	screen.show("bar")
	_, _ = screen.Write([]byte("line\n"))
	screen.show("")
	if want := eraseLine + "bar" + eraseLine + "line\nbar" + eraseLine; output.String() != want {
		t.Errorf("got %q, want %q", &output, want)
	}
}
