package broker

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/rowtide/rowtide/internal/config"
)

// Resource is what an ACL applies to, as options of the kafka-acls command.
type Resource string

// TopicResource is one topic.
func TopicResource(name string) Resource { return Resource("--topic " + shellWord(name)) }

// PrefixResource is every topic whose name starts with a prefix.
func PrefixResource(prefix string) Resource {
	return TopicResource(prefix) + " --resource-pattern-type prefixed"
}

// GroupResource is one consumer group.
func GroupResource(name string) Resource { return Resource("--group " + shellWord(name)) }

// TransactionalIDResource is one transactional id.
func TransactionalIDResource(id string) Resource {
	return Resource("--transactional-id " + shellWord(id))
}

// Grant returns the command that allows the properties' user some operations.
func (p Properties) Grant(resource Resource, operations ...kmsg.ACLOperation) string {
	// Without SASL the broker derives the name from a certificate, by rules that only it knows.
	login, _ := parseJAAS(p[jaasProperty])
	principal := "User:" + cmp.Or(login["username"], "NAME")
	servers := strings.Join(config.Split(p["bootstrap.servers"], ","), ",")

	var command strings.Builder
	fmt.Fprintf(&command, "kafka-acls.sh --bootstrap-server %s --command-config admin.properties --add --allow-principal %s",
		shellWord(servers), shellWord(principal))
	for _, operation := range operations {
		command.WriteString(" --operation " + strings.ReplaceAll(operation.String(), "_", ""))
	}
	return command.String() + " " + string(resource)
}

var plainWord = regexp.MustCompile(`^[\w.,:/@-]+$`)

func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
