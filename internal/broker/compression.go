package broker

import (
	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"
)

func (r *reader) compressor() kgo.Compressor {
	const property = "compression.type"
	var codec kgo.CompressionCodec
	switch r.choice(property, "none", "gzip", "snappy", "lz4", "zstd") {
	case "none":
		return nil
	case "lz4":
		return lz4AtLevel(r.integer("compression.lz4.level", javaLZ4Level, 1, 17))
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
