//go:build integration

package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rowtide/rowtide/test/rig"
	"github.com/rowtide/rowtide/test/servers"
)

const kafkaPassword = "kafka-s3cret"

func TestSoakKafkaSecurity(t *testing.T) {
	t.Parallel()
	kafka := servers.NewKafka(t, servers.KafkaOptions{
		Listeners:  []servers.Protocol{servers.SSL, servers.SASLPlaintext, servers.SASLSSL},
		Users:      map[string]string{"admin": kafkaPassword, "newcomer": kafkaPassword, "rowtide": kafkaPassword},
		Authorizer: true,
		Settings: servers.OAuthSettings().With(servers.Properties{
			"listener.name.ssl.ssl.client.auth": "required",
			"super.users":                       "User:ANONYMOUS;User:admin;User:CN=client",
		}),
	})
	client, err := kafka.Authority.Issue("client")
	servers.Must(t, err)
	listener := func(protocol servers.Protocol) servers.Properties {
		return servers.Properties{
			"bootstrap.servers":       kafka.Listener(protocol),
			"security.protocol":       string(protocol),
			"ssl.truststore.type":     "PEM",
			"ssl.truststore.location": kafka.Authority.CertificateFile,
		}
	}
	login := func(protocol servers.Protocol, mechanism string) servers.Properties {
		return listener(protocol).With(servers.Properties{"sasl.mechanism": mechanism, "sasl.jaas.config": jaas(mechanism, "admin", kafkaPassword)})
	}
	issuer := servers.NewTokenEndpoint(t, kafka.Authority, time.Hour)
	oauth := listener(servers.SASLSSL).With(issuer.Login("admin", servers.ClientSecret, servers.KafkaScope))

	for name, worker := range map[string]servers.Properties{
		"client certificate":     listener(servers.SSL).With(servers.Properties{"ssl.keystore.type": "PEM", "ssl.keystore.location": client.BundleFile}),
		"PLAIN":                  login(servers.SASLPlaintext, "PLAIN"),
		"PLAIN over TLS":         login(servers.SASLSSL, "PLAIN"),
		"SCRAM-SHA-256":          login(servers.SASLPlaintext, "SCRAM-SHA-256"),
		"SCRAM-SHA-512 over TLS": login(servers.SASLSSL, "SCRAM-SHA-512"),
		"OAUTHBEARER":            oauth,
	} {
		t.Run(name, func(t *testing.T) {
			r := newOrders(t, rig.Options{Kafka: kafka, Worker: worker})
			_, err := r.Worker.Expect(t.Context(), http.MethodPut, "/admin/loggers/root", servers.Properties{"level": "DEBUG"})
			servers.Must(t, err)
			wantOrdersFlow(t, r)
			wantNothingPlanted(t, "the log", r.Worker.Log())
		})
	}

	t.Run("wrong password is refused", func(t *testing.T) {
		r := newOrders(t, rig.Options{Kafka: kafka, Worker: login(servers.SASLSSL, "PLAIN")})
		r.Config["producer.override.sasl.jaas.config"] = jaas("PLAIN", "admin", "wrong-s3cret")
		wantNoSecret(t, "the refusal", wantRefusal(t, r, "sasl.jaas.config"), "wrong-s3cret")
	})

	t.Run("wrong client secret is refused", func(t *testing.T) {
		r := newOrders(t, rig.Options{Kafka: kafka, Worker: oauth})
		r.Config["producer.override.sasl.jaas.config"] = spoil(oauth["sasl.jaas.config"])
		wantNothingPlanted(t, "the refusal or the log", wantRefusal(t, r, "invalid_client")+r.Worker.Log())
	})

	t.Run("worker's login does not follow a connector elsewhere", func(t *testing.T) {
		r := newOrders(t, rig.Options{Kafka: kafka, Worker: oauth})
		other := servers.NewTokenEndpoint(t, kafka.Authority, time.Hour)
		r.Config["producer.override.sasl.oauthbearer.token.endpoint.url"] = other.URL
		if wantRefusal(t, r, "must be overridden too"); other.Issued() > 0 {
			t.Error("the other endpoint got the worker's secret")
		}
	})

	t.Run("manual's ACLs are enough", func(t *testing.T) {
		wantManualsACLsToDo(t, kafka, login(servers.SASLPlaintext, "PLAIN").With(servers.Properties{
			"sasl.jaas.config": jaas("PLAIN", "rowtide", kafkaPassword),
		}))
	})

	t.Run("unknown signer is refused", func(t *testing.T) {
		stranger, err := servers.NewAuthority(t.TempDir())
		servers.Must(t, err)
		r := newOrders(t, rig.Options{Kafka: kafka, Worker: login(servers.SASLSSL, "PLAIN")})
		r.Config["producer.override.ssl.truststore.location"] = stranger.CertificateFile
		wantRefusal(t, r, "ssl.truststore")
	})

	t.Run("missing ACLs are refused with the commands that grant them", func(t *testing.T) {
		r := newOrders(t, rig.Options{Kafka: kafka, Worker: login(servers.SASLPlaintext, "PLAIN")})
		for _, client := range []string{"producer", "consumer", "admin"} {
			r.Config[client+".override.sasl.jaas.config"] = jaas("PLAIN", "newcomer", kafkaPassword)
		}
		refusal := wantRefusal(t, r, "kafka-acls.sh", "User:newcomer")
		for _, grant := range grantPattern.FindAllStringSubmatch(refusal, -1) {
			arguments := strings.Fields(strings.ReplaceAll(grant[1], "'", ""))
			servers.Must(t, kafka.RunTool(t.Context(), nil, "AclCommand", arguments...))
		}
		wantOrdersFlow(t, r)
	})
}

// grantPattern finds a kafka-acls.sh command's arguments, after those that say how to connect.
var grantPattern = regexp.MustCompile(`kafka-acls\.sh .*?(--add(?: --[\w-]+ [^\s;]+)+)`)

func jaas(mechanism, user, password string) string {
	module := "scram.ScramLoginModule"
	if mechanism == "PLAIN" {
		module = "plain.PlainLoginModule"
	}
	return fmt.Sprintf("org.apache.kafka.common.security.%s required username=%q password=%q;", module, user, password)
}
