// Package broker holds what every user of Kafka in Rowtide shares: Java's client properties, the meaning of the
// broker's errors, and compacted topics that hold state.
//
// No function here waits out an outage. Each gives up after Patience with a fault.Transient error, so that its
// caller can show the outage while it retries.
package broker

import (
	"context"
	"math"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/rowtide/rowtide/internal/fault"
)

// Patience is how long Kafka may go without answering before that counts as an outage.
const Patience = 10 * time.Second

// Properties configure a client, under the names that Kafka's Java clients use and with no prefix such as
// "producer.". They may hold secrets. Names that no Java client knows are ignored, as Java ignores them, so a whole
// worker file will do.
type Properties map[string]string

// Validate finds the properties that are malformed or refused. It reads key and trust stores, but connects to nothing.
func (p Properties) Validate() fault.Problems {
	r := reader{properties: p}
	r.connection()
	r.producer()
	return r.problems
}

// Connect returns a client, which dials when it is first used. The options override the properties.
func (p Properties) Connect(options ...kgo.Opt) (*kgo.Client, error) {
	r := reader{properties: p}
	connection := r.connection()
	if err := r.problems.Err(); err != nil {
		return nil, classified{err}
	}
	client, err := kgo.NewClient(append(connection, options...)...)
	if err != nil {
		return nil, operatorError("configure the Kafka client: %w", err)
	}
	return client, nil
}

func (r *reader) connection() []kgo.Opt {
	options := []kgo.Opt{
		kgo.SeedBrokers(r.seeds()...),
		kgo.ClientID(r.text("client.id", "rowtide")),
		kgo.MetadataMaxAge(min(max(r.duration("metadata.max.age.ms", 5*time.Minute), time.Second), time.Hour)),
		// Java compresses only when told to, and some consumers have no codec installed.
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.DisableClientMetrics(),

		// A new topic or coordinator is ready within milliseconds, which the default pauses would sleep through.
		kgo.MetadataMinAge(20 * time.Millisecond),
		kgo.RetryBackoffFn(backoff),
		kgo.ConcurrentTransactionsBackoff(time.Millisecond),
		kgo.RequestRetries(math.MaxInt32),
		kgo.RetryTimeout(Patience),
	}
	protocol := r.choice("security.protocol", "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	if strings.HasSuffix(protocol, "SSL") {
		options = append(options, kgo.DialTLSConfig(r.tls()))
	}
	if strings.HasPrefix(protocol, "SASL") {
		options = append(options, kgo.SASL(r.sasl()))
	}
	r.refuse("security.providers", javaCode)
	return options
}

func (r *reader) seeds() []string {
	const property = "bootstrap.servers"
	seeds := r.list(property)
	if len(seeds) == 0 {
		r.reject(property, "is required: give host:port pairs, separated by commas")
	}
	for i, seed := range seeds {
		// Java allows a listener's name in front, and ignores it.
		if _, address, found := strings.Cut(seed, "://"); found {
			seeds[i] = address
		}
		_, port, _ := net.SplitHostPort(seeds[i])
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			r.reject(property, "must be host:port pairs, separated by commas; entry %d is not one", i+1)
		}
	}
	return seeds
}

func backoff(failures int) time.Duration {
	const longest = 500 * time.Millisecond
	step := min(failures, 100)
	return min(time.Duration(step*step)*time.Millisecond, longest)
}

// Retry repeats an attempt for as long as it fails in a way that passes, but for no longer than Patience. The error
// that it returns is classified.
func Retry(ctx context.Context, attempt func(context.Context) error) error {
	patient, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	var cause error
	for failures := 1; ; failures++ {
		err := Classify(attempt(patient))
		if fault.ClassOf(err) != fault.Transient {
			return err
		}
		// An attempt that was cut short knows less than the one before it.
		if cause == nil || patient.Err() == nil {
			cause = err
		}
		select {
		case <-patient.Done():
			return cause
		case <-time.After(backoff(failures)):
		}
	}
}

// AskCoordinator retries requests that read or delete a group, with a new client each time. For those requests a client
// keeps a coordinator until it answers that it no longer is one, which a dead broker never does.
func (p Properties) AskCoordinator(ctx context.Context, attempt func(context.Context, *kadm.Client) error) error {
	return Retry(ctx, func(ctx context.Context) error {
		client, err := p.Connect()
		if err != nil {
			return err
		}
		defer client.Close()
		return attempt(ctx, kadm.NewClient(client))
	})
}
