package avro

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/registry"
	"github.com/rowtide/rowtide/internal/plan"
)

// mostTopics bounds the topics that one encoder remembers. When they are that many, it starts again.
const mostTopics = 1 << 12

// Compile implements format.Format, for a caller that has no topic.
func (Converter) Compile(plan.Node) (format.Encoder, error) {
	return nil, errors.New("only a record with a topic can be written in Avro")
}

// To implements format.Routed.
func (c Converter) To(ctx context.Context, topic plan.Expr) format.Format {
	return writer{c, ctx, topic}
}

type writer struct {
	Converter
	ctx   context.Context
	topic plan.Expr
}

// source is a node, the schema derived from it and its encoder in that schema.
type source struct {
	node   plan.Node
	schema *schema
	encode format.Encoder
}

// binding is how a node is written to one topic.
type binding struct {
	topic  string
	header []byte
	encode format.Encoder
}

// Compile implements format.Format. The encoder asks the registry when it first meets each topic.
func (w writer) Compile(node plan.Node) (format.Encoder, error) {
	own, err := w.derive(node.Schema)
	if err != nil {
		return nil, err
	}
	encode, err := w.compile(node, own)
	if err != nil {
		return nil, fmt.Errorf("two different structs have one name, which Avro does not allow: %w", err)
	}
	bind := w.binder(source{node, own, encode})
	presence := plan.Compile(plan.Presence(node.Expr))
	return func(buffer []byte, env *plan.Env) []byte {
		if node.Schema.Optional && presence(env).State != change.Present {
			return buffer
		}
		bound, err := bind(env)
		if err != nil {
			env.Fail(err)
			return buffer
		}
		return bound.encode(append(buffer, bound.header...), env)
	}, nil
}

// binder returns a function that finds the binding for a change's topic.
func (w writer) binder(from source) func(*plan.Env) (*binding, error) {
	topicOf, bindings := plan.Compile(w.topic), map[string]*binding{}
	var latest *binding
	return func(env *plan.Env) (*binding, error) {
		topic := topicOf(env).Bytes()
		if latest != nil && latest.topic == string(topic) {
			return latest, nil
		}
		if latest = bindings[string(topic)]; latest != nil {
			return latest, nil
		}
		var err error
		if latest, err = w.bind(from, string(topic)); err != nil {
			return nil, err
		}
		if len(bindings) == mostTopics {
			clear(bindings)
		}
		bindings[latest.topic] = latest
		return latest, nil
	}
}

func (w writer) bind(from source, topic string) (*binding, error) {
	subject, err := w.subject(topic, from.schema)
	if err != nil {
		return nil, err
	}
	var id int
	encode := from.encode
	switch {
	case w.Register:
		id, err = w.Registry.Register(w.ctx, subject, spell(from.schema))
	case w.UseLatest:
		id, encode, err = w.compileLatest(subject, from.node)
	default:
		id, err = w.Registry.LookUp(w.ctx, subject, spell(from.schema))
	}
	if err != nil {
		return nil, fmt.Errorf("its schema for subject %s: %w%s", subject, err, w.remedy(err, subject, from.schema))
	}
	return &binding{topic, binary.BigEndian.AppendUint32([]byte{0}, uint32(id)), encode}, nil
}

func (c Converter) subject(topic string, own *schema) (string, error) {
	switch {
	case c.Subjects == ByTopic && c.Key:
		return topic + "-key", nil
	case c.Subjects == ByTopic:
		return topic + "-value", nil
	case own.kind != recordKind:
		return "", fmt.Errorf("subjects are named for records, but its schema is %s; use TopicNameStrategy", own)
	case c.Subjects == ByRecord:
		return own.name, nil
	default:
		return topic + "-" + own.name, nil
	}
}

func (w writer) compileLatest(subject string, node plan.Node) (id int, encode format.Encoder, err error) {
	latest, into, err := w.latest(subject)
	if err != nil {
		return 0, nil, err
	}
	if encode, err = w.compile(node, into); err != nil {
		return 0, nil, fmt.Errorf("it does not fit version %d, the latest: %w; register a version that it fits", latest.Version, err)
	}
	return latest.ID, encode, nil
}

func (w writer) latest(subject string) (registry.Schema, *schema, error) {
	latest, err := w.Registry.Latest(w.ctx, subject)
	if err != nil {
		return latest, nil, err
	}
	parsed, err := parse(latest.Texts)
	if err != nil {
		return latest, nil, fmt.Errorf("version %d cannot be used: %w", latest.Version, err)
	}
	return latest, parsed, nil
}

// remedy returns what to add to the registry's refusal of a schema.
func (w writer) remedy(err error, subject string, own *schema) string {
	switch {
	case errors.Is(err, registry.ErrIncompatible):
		return w.comparison(subject, own) + "; relax the subject's compatibility, or route the table to a new topic"
	case errors.Is(err, registry.ErrNotFound):
		return w.comparison(subject, own) + "; register it, or set the converter's auto.register.schemas to true"
	case errors.Is(err, registry.ErrInvalid):
		return "; if a name is the cause, " + schemaNameRemedy
	default:
		return ""
	}
}

// comparison names the fields that have changed, which not every registry does.
func (w writer) comparison(subject string, own *schema) string {
	const mostShown = 10
	latest, earlier, err := w.latest(subject)
	if err != nil {
		return ""
	}
	changes := differences(earlier, own, "")
	if len(changes) == 0 {
		return ""
	}
	return fmt.Sprintf("; since version %d, %s", latest.Version, strings.Join(changes[:min(len(changes), mostShown)], ", "))
}
