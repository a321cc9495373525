package broker

import (
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Producer holds the producer properties that have an effect. Those that tune batching, buffering and retries have
// none: batches follow the load, and every write is idempotent and waits for all in-sync replicas.
type Producer struct {
	// Compressor is nil if compression is off.
	Compressor kgo.Compressor
	// MaxRequestSize is the size of the largest record, before compression.
	MaxRequestSize     int
	TransactionTimeout time.Duration
}

// Producer reads the producer properties.
func (p Properties) Producer() (Producer, error) {
	r := reader{properties: p}
	producer := r.producer()
	return producer, r.problems.Err()
}

func (r *reader) producer() Producer {
	const (
		moves      = "records would go to other partitions than Java's default partitioner picks"
		converters = "the converters produce the bytes"
		serializer = "org.apache.kafka.common.serialization.ByteArraySerializer"
		monitoring = "io.confluent.monitoring.clients.interceptor.Monitoring"
	)
	r.refuse("partitioner.class", moves, "org.apache.kafka.clients.producer.internals.DefaultPartitioner")
	r.refuse("partitioner.ignore.keys", moves, "false")
	r.refuse("key.serializer", converters, serializer)
	r.refuse("value.serializer", converters, serializer)
	r.refuse("interceptor.classes", "an interceptor is Java code that may change records",
		monitoring+"ProducerInterceptor", monitoring+"ConsumerInterceptor")
	r.choice("acks", "all", "-1", "0", "1")

	const smallestRequest, largestRequest = 1 << 10, 1<<30 - 1<<20 // What the client can frame.
	return Producer{
		Compressor:         r.compressor(),
		MaxRequestSize:     min(r.integer("max.request.size", 1<<20, smallestRequest, 1<<31-1), largestRequest),
		TransactionTimeout: r.duration("transaction.timeout.ms", time.Minute),
	}
}
