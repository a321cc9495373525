package broker_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowtide/rowtide/internal/broker"
	"github.com/rowtide/rowtide/internal/fault"
)

func overlay(layers ...broker.Properties) broker.Properties {
	merged := broker.Properties{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

func TestTuningAndUnusedPropertiesAreAccepted(t *testing.T) {
	properties := broker.Properties{
		"bootstrap.servers": " PLAINTEXT://127.0.0.1:9092, [::1]:9093,", "security.protocol": "plaintext",
		"batch.size": "1000000", "linger.ms": "5", "buffer.memory": "33554432", "acks": "1", "group.id": "workers",
		"compression.type": "LZ4", "compression.lz4.level": "17", "max.request.size": "2147483647",
		"ssl.keystore.location": "/missing/for/the/rest/listener", "partitioner.ignore.keys": "false",
		"interceptor.classes": "io.confluent.monitoring.clients.interceptor.MonitoringProducerInterceptor",
	}
	if err := properties.Validate().Err(); err != nil {
		t.Error(err)
	}
}

func TestProblemNamesThePropertyAndNeverItsValue(t *testing.T) {
	const secret = "hunter2"
	valid := broker.Properties{
		"bootstrap.servers": "127.0.0.1:9092", "security.protocol": "SASL_SSL", "sasl.mechanism": "PLAIN",
		"sasl.jaas.config": `Module required username="ada" password="` + secret + `";`, "compression.type": "zstd",
	}
	cases := [][2]string{
		{"bootstrap.servers", ""},
		{"sasl.mechanism", ""},
		{"sasl.mechanism", "GSSAPI"},
		{"sasl.jaas.config", `Module required username="ada" password="` + secret},
		{"sasl.jaas.config", `Module required username="ada" ` + secret + `;`},
		{"sasl.jaas.config", `Module required password="` + secret + `";`},
		{"sasl.jaas.config", `Module required username="ada" password=x;` + secret},
		{"ssl.keystore.key", "-----BEGIN PRIVATE KEY----- " + secret + " -----END PRIVATE KEY-----"},
		{"partitioner.ignore.keys", "true"},
		{"compression.zstd.level", "23"},
	}
	for _, property := range []string{
		"bootstrap.servers", "security.protocol", "sasl.jaas.config", "sasl.login.callback.handler.class",
		"ssl.truststore.location", "ssl.truststore.certificates", "ssl.keystore.location", "ssl.keystore.key",
		"ssl.enabled.protocols", "ssl.cipher.suites", "ssl.endpoint.identification.algorithm", "ssl.engine.factory.class",
		"partitioner.class", "interceptor.classes", "value.serializer", "compression.type", "acks",
		"max.request.size", "transaction.timeout.ms",
	} {
		cases = append(cases, [2]string{property, secret})
	}
	for _, test := range cases {
		property := test[0]
		problems := overlay(valid, broker.Properties{property: test[1]}).Validate()
		if len(problems) != 1 || problems[0].Property != property || !strings.HasPrefix(problems[0].Message, property) {
			t.Errorf("%s=%s: got %v", property, test[1], problems)
		} else if strings.Contains(problems[0].Message, secret) {
			t.Errorf("the secret is in: %s", problems[0].Message)
		}
	}
}

func TestClassify(t *testing.T) {
	_, misconfigured := broker.Properties{}.Connect()
	classes := map[error]fault.Class{
		io.ErrUnexpectedEOF:             fault.Transient,
		kerr.NotEnoughReplicas:          fault.Transient,
		kerr.InvalidProducerIDMapping:   fault.Transient,
		kerr.ProducerFenced:             fault.Fenced,
		kerr.TopicAuthorizationFailed:   fault.Operator,
		kerr.SaslAuthenticationFailed:   fault.Operator,
		misconfigured:                   fault.Operator,
		fault.BadRecord.Errorf("a row"): fault.BadRecord,
	}
	for cause, want := range classes {
		err := broker.Classify(fmt.Errorf("while working: %w", cause))
		if fault.ClassOf(err) != want || !errors.Is(err, cause) {
			t.Errorf("%v is of class %d, want %d", err, fault.ClassOf(err), want)
		}
		if again := broker.Classify(err); again.Error() != err.Error() || fault.ClassOf(again) != want {
			t.Errorf("a second pass changed %q to %q", err, again)
		}
	}
}

func TestGrantIsSafeToPasteIntoAShell(t *testing.T) {
	properties := broker.Properties{
		"bootstrap.servers": "a:1, b:2", "sasl.jaas.config": `Module required username="$ada" password="hunter2";`,
	}
	got := properties.Grant(broker.TransactionalIDResource("workers-it's-0"), kmsg.ACLOperationWrite)
	want := `kafka-acls.sh --bootstrap-server a:1,b:2 --command-config admin.properties --add ` +
		`--allow-principal 'User:$ada' --operation WRITE --transactional-id 'workers-it'\''s-0'`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
