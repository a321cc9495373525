package broker_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pierrec/lz4/v4"

	"github.com/rowtide/rowtide/internal/broker"
)

func TestLZ4FramesReadBack(t *testing.T) {
	noise := make([]byte, 150_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	text := bytes.Repeat([]byte(`{"op":"c","id":1234}`), 10_000)
	for _, level := range []string{"1", "9", "17"} {
		producer, err := broker.Properties{"compression.type": "lz4", "compression.lz4.level": level}.Producer()
		if err != nil {
			t.Fatal(err)
		}
		for _, input := range [][]byte{nil, text[:5], text[:64<<10], text[:64<<10+1], noise, slices.Concat(text, noise, text)} {
			frame, _ := producer.Compressor.Compress(new(bytes.Buffer), input)
			if read, err := io.ReadAll(lz4.NewReader(bytes.NewReader(frame))); err != nil || !bytes.Equal(read, input) {
				t.Errorf("at level %s, %d bytes read back as %d others: %v", level, len(input), len(read), err)
			}
		}
		if frame, _ := producer.Compressor.Compress(new(bytes.Buffer), text); len(frame) > len(text)/100 {
			t.Errorf("at level %s, %d bytes of repeats took %d", level, len(text), len(frame))
		}
	}
}
