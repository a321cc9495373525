package browse

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// ErrBrokenOff says that a stream stopped short of its last line.
var ErrBrokenOff = errors.New("the records were broken off before their end")

// Print copies the records of a stream, and those of a Bare one as their values alone. It fails unless the stream ends well.
func Print(output io.Writer, stream io.Reader) error {
	lines, printed := bufio.NewReaderSize(stream, flushSize), bufio.NewWriterSize(output, flushSize)
	defer printed.Flush()
	var line []byte
	for {
		// What has come is shown before any wait for more.
		if waiting, _ := lines.Peek(lines.Buffered()); bytes.IndexByte(waiting, '\n') < 0 {
			if err := printed.Flush(); err != nil {
				return err
			}
		}
		var err error
		if line, err = appendLine(line[:0], lines); err != nil {
			return fmt.Errorf("%w: %w", ErrBrokenOff, err)
		}
		var notice Notice
		if value, isBare := bytes.CutPrefix(line, []byte(barePrefix)); isBare {
			_, err = printed.Write(append(bytes.TrimSuffix(value, []byte("}\n")), '\n'))
		} else if bytes.HasPrefix(line, []byte(noticePrefix)) {
			err = json.Unmarshal(line, &notice)
		} else {
			_, err = printed.Write(line)
		}
		switch {
		case err != nil:
			return err
		case notice.Kind == Failed:
			return errors.New(notice.Message)
		case notice.Kind == Ended:
			return printed.Flush()
		}
	}
}

func appendLine(dst []byte, lines *bufio.Reader) ([]byte, error) {
	for {
		piece, err := lines.ReadSlice('\n')
		if dst = append(dst, piece...); !errors.Is(err, bufio.ErrBufferFull) {
			return dst, err
		}
	}
}
