package cli

import (
	"io"
	"os"
	"sync"

	"golang.org/x/term"

	"github.com/rowtide/rowtide/internal/human"
)

// eraseLine returns the cursor to the start of an empty line.
const eraseLine = "\r\x1b[K"

// screen is standard error. On a terminal, it can keep a status line below whatever is written.
type screen struct {
	output io.Writer

	mutex  sync.Mutex
	status string
}

func newScreen(output io.Writer) *screen { return &screen{output: output} }

func (s *screen) isTerminal() bool { return terminalWidth(s.output) > 0 }

// Write takes whole lines.
func (s *screen) Write(lines []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.status == "" {
		return s.output.Write(lines)
	}
	_, err := io.WriteString(s.output, eraseLine+string(lines)+s.status)
	return len(lines), err
}

// show replaces the status line. An empty one removes it.
func (s *screen) show(status string) {
	// A line that wrapped could not be erased.
	if width := terminalWidth(s.output); width > 0 {
		status = human.Clip(status, width-1)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if status != s.status {
		s.status = status
		_, _ = io.WriteString(s.output, eraseLine+status) // A display that fails must not stop the pipeline.
	}
}

// terminalWidth returns 0 unless output is a terminal that takes control sequences.
func terminalWidth(output io.Writer) int {
	file, isFile := output.(*os.File)
	if !isFile || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _, err := term.GetSize(int(file.Fd()))
	switch {
	case err != nil:
		return 0
	case width == 0:
		return 80
	default:
		return width
	}
}
