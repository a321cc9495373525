package servers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// KafkaVersion is the Apache Kafka release that is installed.
const KafkaVersion = "4.4.0"

// A Protocol is a value of Kafka's security.protocol.
type Protocol string

// The protocols that a broker can listen for.
const (
	Plaintext     Protocol = "PLAINTEXT"
	SSL           Protocol = "SSL"
	SASLPlaintext Protocol = "SASL_PLAINTEXT"
	SASLSSL       Protocol = "SASL_SSL"
	// Relayed is plaintext, and tells its clients to connect to KafkaOptions.Relay.
	Relayed Protocol = "RELAYED"

	controller Protocol = "CONTROLLER"
)

// KafkaOptions describe a broker. The zero value listens for plaintext only.
type KafkaOptions struct {
	// Settings are added to server.properties.
	Settings Properties
	// Listeners are opened beside the plaintext one. Those with TLS accept, but
	// do not demand, client certificates from Kafka.Authority.
	Listeners []Protocol
	// Users maps names to passwords for PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512.
	Users map[string]string
	// Authorizer enforces ACLs on every client that logs in. The plaintext
	// listener stays a superuser's, from which to grant them.
	Authorizer bool
	// Relay is the address of a proxy in front of the Relayed listener.
	Relay string
	// JavaFlags go to the broker's JVM.
	JavaFlags []string
}

// Kafka is a KRaft node of Apache Kafka, alone or in a [KafkaCluster]. Address is its plaintext listener.
type Kafka struct {
	process
	// Authority signed the broker's certificate.
	Authority *Authority

	clustered bool
	javaFlags []string
	listeners map[Protocol]*scratch // All but the plaintext one.
}

// StartKafka formats a broker's storage and starts it.
func StartKafka(ctx context.Context, options KafkaOptions) (*Kafka, error) {
	k, err := reserveKafka(ctx, options)
	if err != nil {
		return nil, err
	}
	if err := k.firstStart(ctx, options); err != nil {
		return nil, errors.Join(err, k.Close())
	}
	return k, nil
}

// reserveKafka gives a node its folder and its ports.
func reserveKafka(ctx context.Context, options KafkaOptions) (*Kafka, error) {
	if err := require("java", "run Apache Kafka (it needs Java 17 or later)"); err != nil {
		return nil, err
	}
	jars, err := InstallJars(ctx, "kafka-"+KafkaVersion, []string{
		"org.apache.kafka:kafka_2.13:" + KafkaVersion,
		"org.apache.kafka:kafka-tools:" + KafkaVersion,
		"org.slf4j:slf4j-simple:1.7.36",
	})
	if err != nil {
		return nil, err
	}
	home, err := newScratch(ctx)
	if err != nil {
		return nil, err
	}
	flags := []string{"-Xmx1g", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", filepath.Join(jars, "*")}
	k := &Kafka{
		process:   process{name: "Kafka", scratch: home, stopSignal: syscall.SIGTERM, crashSignal: syscall.SIGKILL},
		javaFlags: slices.Concat(flags, options.JavaFlags),
		listeners: map[Protocol]*scratch{},
	}
	for _, protocol := range append([]Protocol{controller}, options.Listeners...) {
		listener, err := newScratch(ctx)
		if err != nil {
			return nil, errors.Join(err, k.Close())
		}
		k.listeners[protocol] = listener
	}
	return k, nil
}

func (k *Kafka) firstStart(ctx context.Context, options KafkaOptions) error {
	if err := k.initialize(ctx, options); err != nil {
		return err
	}
	return k.launch(ctx)
}

// Start runs a stopped or killed broker again, on the same ports and data.
func (k *Kafka) Start(ctx context.Context) error {
	if k.clustered {
		return k.launch(ctx)
	}
	if err := k.retireBroker(ctx); err != nil {
		return err
	}
	return k.launch(ctx)
}

func (k *Kafka) launch(ctx context.Context) error {
	return k.spawn(ctx, k.ready, "java", k.java("kafka.Kafka", "server.properties")...)
}

// retireBroker runs the controller alone and has it forget the previous broker,
// much as a controller on another machine would have fenced it by now.
//
// A node must never see its own partitions lose their leader. If they do while
// it is finishing a transaction, Kafka 4.4 takes them for deleted and drops their
// markers, and the transaction hangs for good. For the same reason there is no
// controlled shutdown, and a frozen node's session does not time out.
func (k *Kafka) retireBroker(ctx context.Context) error {
	err := k.spawn(ctx, k.unregisterBroker, "java", k.java("kafka.Kafka", "server.properties",
		"--override", "process.roles=controller",
		"--override", fmt.Sprintf("listeners=%s://%s", controller, k.Listener(controller)))...)
	return errors.Join(err, k.Kill())
}

func (k *Kafka) unregisterBroker(ctx context.Context) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(k.Listener(controller)))
	if err != nil {
		return Final(err)
	}
	defer client.Close()
	request := kmsg.NewPtrUnregisterBrokerRequest()
	request.BrokerID = 1
	response, err := request.RequestWith(ctx, client.SeedBrokers()[0])
	if err != nil || response.ErrorCode == kerr.BrokerIDNotRegistered.Code {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

// Listener returns the address for a protocol that KafkaOptions.Listeners named.
func (k *Kafka) Listener(protocol Protocol) string {
	if protocol == Plaintext {
		return k.Address()
	}
	return k.listeners[protocol].address()
}

// Client returns a client of the plaintext listener, which the caller closes.
// It is patient with a topic that was just created, of which a busy broker learns late.
func (k *Kafka) Client(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(k.Address()), kgo.UnknownTopicRetries(100)}, options...)...)
}

// RunTool runs one of Kafka's own command-line tools, such as "ConsoleProducer"
// or "AclCommand", against the plaintext listener. The input may be nil.
func (k *Kafka) RunTool(ctx context.Context, input io.Reader, tool string, arguments ...string) error {
	command := k.Tool(ctx, tool, arguments...)
	command.Stdin = input
	return run(command)
}

// Tool returns the command that RunTool would run.
func (k *Kafka) Tool(ctx context.Context, tool string, arguments ...string) *exec.Cmd {
	invocation := k.java("-Dfile.encoding=UTF-8", "org.apache.kafka.tools."+tool, "--bootstrap-server", k.Address())
	return k.command(ctx, "java", append(invocation, arguments...)...)
}

// Close kills the broker, removes its data and frees its ports.
func (k *Kafka) Close() error {
	err := k.process.Close()
	for _, listener := range k.listeners {
		err = errors.Join(err, listener.release())
	}
	return err
}

func (k *Kafka) java(arguments ...string) []string {
	return slices.Concat(k.javaFlags, arguments)
}

func (k *Kafka) ready(ctx context.Context) error {
	client, err := k.Client(kgo.RequestRetries(0))
	if err != nil {
		return Final(err)
	}
	defer client.Close()
	metadata, err := kadm.NewClient(client).BrokerMetadata(ctx)
	if err == nil && len(metadata.Brokers) == 0 {
		return errors.New("the broker has not registered")
	}
	return err
}

func (k *Kafka) initialize(ctx context.Context, options KafkaOptions) error {
	listeners := []string{"PLAINTEXT://" + k.Address()}
	for _, protocol := range append([]Protocol{controller}, options.Listeners...) {
		listeners = append(listeners, fmt.Sprintf("%s://%s", protocol, k.Listener(protocol)))
	}
	security, err := k.securitySettings(options)
	if err != nil {
		return err
	}
	settings := Properties{
		"process.roles":                            "broker,controller",
		"node.id":                                  "1",
		"controller.quorum.voters":                 "1@" + k.Listener(controller),
		"controller.listener.names":                string(controller),
		"listeners":                                strings.Join(listeners, ","),
		"log.dirs":                                 k.scratch.path("data"),
		"controlled.shutdown.enable":               "false", // See retireBroker.
		"broker.session.timeout.ms":                "3600000",
		"group.initial.rebalance.delay.ms":         "0",
		"offsets.topic.replication.factor":         "1",
		"offsets.topic.num.partitions":             "1",
		"transaction.state.log.replication.factor": "1",
		"transaction.state.log.min.isr":            "1",
		"transaction.state.log.num.partitions":     "1",
		// The kernel zeroes megabytes of each index on its first use, which is most of the time that a small topic takes.
		"log.index.size.max.bytes": "131072",
	}
	if options.Relay != "" {
		settings["advertised.listeners"] = fmt.Sprintf("%s://%s,%s://%s", Plaintext, k.Address(), Relayed, options.Relay)
	}
	if err := settings.With(security).With(options.Settings).write(k.scratch.path("server.properties")); err != nil {
		return err
	}

	format := k.java("kafka.tools.StorageTool", "format", "--cluster-id", "cm93dGlkZS10ZXN0LTAwMQ", "--config", "server.properties")
	for name, password := range options.Users {
		for _, mechanism := range scramMechanisms {
			format = append(format, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, name, password))
		}
	}
	return run(k.command(ctx, "java", format...))
}

var scramMechanisms = []string{"SCRAM-SHA-256", "SCRAM-SHA-512"}

func (k *Kafka) securitySettings(options KafkaOptions) (Properties, error) {
	authority, identity, err := newServerIdentity(k.Folder())
	if err != nil {
		return nil, err
	}
	k.Authority = authority
	settings := Properties{
		"listener.security.protocol.map": "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,RELAYED:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL",
		"ssl.keystore.type":              "PEM",
		"ssl.keystore.location":          identity.BundleFile,
		"ssl.truststore.type":            "PEM",
		"ssl.truststore.location":        authority.CertificateFile,
		"ssl.client.auth":                "requested",
		"sasl.enabled.mechanisms":        "PLAIN," + strings.Join(scramMechanisms, ","),
	}
	var plainUsers strings.Builder
	for name, password := range options.Users {
		fmt.Fprintf(&plainUsers, " user_%s=%q", name, password)
	}
	for _, protocol := range []Protocol{SASLPlaintext, SASLSSL} {
		login := func(mechanism, module string) {
			name := strings.ToLower(fmt.Sprintf("listener.name.%s.%s.sasl.jaas.config", protocol, mechanism))
			settings[name] = "org.apache.kafka.common.security." + module + ";"
		}
		login("PLAIN", "plain.PlainLoginModule required"+plainUsers.String())
		for _, mechanism := range scramMechanisms {
			login(mechanism, "scram.ScramLoginModule required")
		}
	}
	if options.Authorizer {
		settings["authorizer.class.name"] = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
		settings["super.users"] = "User:ANONYMOUS"
	}
	return settings, nil
}
