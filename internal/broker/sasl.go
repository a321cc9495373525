package broker

import (
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

const jaasProperty = "sasl.jaas.config"

// sasl returns nil if the properties have a problem.
func (r *reader) sasl() sasl.Mechanism {
	for _, plugin := range []string{"client.callback.handler", "login.callback.handler", "login"} {
		r.refuse("sasl."+plugin+".class", "it names Java code")
	}
	mechanism := strings.ToUpper(r.text("sasl.mechanism", ""))
	if mechanism != "PLAIN" && mechanism != "SCRAM-SHA-256" && mechanism != "SCRAM-SHA-512" {
		r.reject("sasl.mechanism", "must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512; "+
			"GSSAPI (Java's default) and OAUTHBEARER are not supported")
		return nil
	}

	const example = `org.apache.kafka.common.security.scram.ScramLoginModule required username="NAME" password="SECRET";`
	login, err := parseJAAS(r.properties[jaasProperty])
	if err != nil {
		r.reject(jaasProperty, "%v; it should read: %s", err, example)
		return nil
	}
	user, password := login["username"], login["password"]
	if user == "" || password == "" {
		r.reject(jaasProperty, "lacks a username or a password; it should read: %s", example)
		return nil
	}

	credentials := scram.Auth{User: user, Pass: password, IsToken: strings.EqualFold(login["tokenauth"], "true")}
	switch mechanism {
	case "PLAIN":
		return plain.Auth{User: user, Pass: password}.AsMechanism()
	case "SCRAM-SHA-256":
		return credentials.AsSha256Mechanism()
	default:
		return credentials.AsSha512Mechanism()
	}
}
