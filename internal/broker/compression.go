package broker

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kgo"
)

func (r *reader) compressor() kgo.Compressor {
	const property = "compression.type"
	var codec kgo.CompressionCodec
	switch r.choice(property, "none", "gzip", "snappy", "lz4", "zstd") {
	case "none":
		return nil
	case "lz4":
		return lz4Compressor{level: lz4Level(r.integer("compression.lz4.level", javaLZ4Level, 1, 17))}
	case "gzip":
		codec = kgo.GzipCompression().WithLevel(r.integer("compression.gzip.level", -1, -1, 9))
	case "snappy":
		codec = kgo.SnappyCompression()
	case "zstd":
		level := zstd.EncoderLevelFromZstd(r.integer("compression.zstd.level", 3, -131072, 22))
		codec = kgo.ZstdCompression().WithLevel(int(level))
	}
	compressor, err := kgo.DefaultCompressor(codec)
	if err != nil {
		r.reject(property, "cannot be used: %v", err)
	}
	return compressor
}

// javaLZ4Level is Java's default, for which it uses the fast compressor. Every other level picks the thorough one.
const javaLZ4Level = 9

func lz4Level(java int) lz4.CompressionLevel {
	if java == javaLZ4Level {
		return lz4.Fast
	}
	return lz4.Level1 << (min(java, 9) - 1)
}

// lz4Compressor frames its output as Java does, in 64 KiB blocks with no checksum. The client's own declares 4 MiB
// blocks, for which we, the broker and every consumer would each set aside 8 MiB.
type lz4Compressor struct{ level lz4.CompressionLevel }

var lz4Writers = sync.Pool{New: func() any { return lz4.NewWriter(nil) }}

func (c lz4Compressor) Compress(output *bytes.Buffer, input []byte, _ ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	writer, _ := lz4Writers.Get().(*lz4.Writer)
	defer lz4Writers.Put(writer)
	writer.Reset(output)
	err := writer.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false), lz4.CompressionLevelOption(c.level))
	if err != nil {
		return nil, kgo.CodecError
	}
	if _, err := writer.Write(input); err != nil {
		return nil, kgo.CodecError
	}
	if err := writer.Close(); err != nil {
		return nil, kgo.CodecError
	}
	return output.Bytes(), kgo.CodecLz4
}
