package servers

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The releases that Rowtide is compared with.
const (
	ConnectVersion  = "4.3.1"
	DebeziumVersion = "3.7.1.Final"
	apicurioVersion = "2.6.13.Final"
)

// olderReleases has the connectors that are compared at another release.
var olderReleases = map[string]string{"mongodb": "3.6.1.Final", "jdbc": "3.5.0.Final"}

// DebeziumWorker returns the options that make [StartWorker] run Apache Kafka
// Connect with Debezium's PostgreSQL connector, installing both if need be.
func DebeziumWorker(ctx context.Context, javaFlags ...string) (WorkerOptions, error) {
	if err := require("java", "run Kafka Connect (it needs Java 17 or later)"); err != nil {
		return WorkerOptions{}, err
	}
	runtime, err := InstallJars(ctx, "connect-"+ConnectVersion, []string{
		"org.apache.kafka:connect-runtime:" + ConnectVersion,
		"org.apache.logging.log4j:log4j-core:2.25.5",
		"org.slf4j:slf4j-simple:1.7.36",
	})
	if err != nil {
		return WorkerOptions{}, err
	}
	plugin, err := installDebezium(ctx, "postgres")
	if err != nil {
		return WorkerOptions{}, err
	}
	return WorkerOptions{
		Properties: Properties{
			"plugin.path":      plugin,
			"plugin.discovery": "service_load",
			// A restarted worker would otherwise leave its connectors idle for five minutes.
			"scheduled.rebalance.max.delay.ms": "0",
		},
		Command: slices.Concat([]string{"java"}, javaFlags, []string{
			"-Duser.timezone=UTC", "-Dfile.encoding=UTF-8",
			"-cp", filepath.Join(runtime, "*"), "org.apache.kafka.connect.cli.ConnectDistributed",
		}),
	}, nil
}

// AddDebezium gives Kafka Connect another of Debezium's connectors, such as "mysql" or "jdbc".
func (o WorkerOptions) AddDebezium(ctx context.Context, connector string) error {
	return o.addPlugin(installDebezium(ctx, connector))
}

// AddApicurio gives Kafka Connect Apicurio's Avro converter.
func (o WorkerOptions) AddApicurio(ctx context.Context) error {
	o.Properties["plugin.discovery"] = "only_scan" // Its jar does not list the converter as a service.
	return o.addPlugin(installPlugin(ctx, "apicurio-"+apicurioVersion, "avro", "io.apicurio:apicurio-registry-utils-converter:"+apicurioVersion))
}

func (o WorkerOptions) addPlugin(entry string, err error) error {
	if err == nil && !strings.Contains(o.Properties["plugin.path"], entry) {
		o.Properties["plugin.path"] += "," + entry
	}
	return err
}

func installDebezium(ctx context.Context, connector string) (string, error) {
	version := cmp.Or(olderReleases[connector], DebeziumVersion)
	return installPlugin(ctx, "debezium-"+version, connector, "io.debezium:debezium-connector-"+connector+":"+version)
}

// installPlugin returns the plugin's entry for plugin.path, which those of the same release share.
func installPlugin(ctx context.Context, release, name, coordinate string) (string, error) {
	jars, err := InstallJars(ctx, filepath.Join(release, name), []string{coordinate},
		"-DexcludeGroupIds=org.apache.kafka,org.slf4j,com.fasterxml.jackson.core") // The worker has these.
	return filepath.Dir(jars), err
}

// NewDebezium starts Kafka Connect with Debezium, until the end of the test.
// The properties are added to its worker file. It has PostgreSQL's connector
// and any that are named, such as "mysql" or "jdbc".
func NewDebezium(t testing.TB, kafka *Kafka, properties Properties, connectors ...string) *Worker {
	t.Helper()
	options, err := DebeziumWorker(t.Context(), quickJVM...)
	Must(t, err)
	for _, connector := range connectors {
		Must(t, options.AddDebezium(t.Context(), connector))
	}
	options.Properties = options.Properties.With(properties)
	return NewWorker(t, kafka, options)
}

// Swap makes the next Start run another command on the same worker file, as an
// operator does to move between Kafka Connect and Rowtide. It returns the command
// that it replaces.
func (w *Worker) Swap(command []string) []string {
	previous := w.program
	w.program = command
	return previous
}
