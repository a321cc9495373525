package connector

import (
	"io"
	"path/filepath"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/format"
	"github.com/rowtide/rowtide/internal/format/json"
	"github.com/rowtide/rowtide/internal/plan"
	"github.com/rowtide/rowtide/internal/sink"
	"github.com/rowtide/rowtide/internal/sink/stdout"
)

// linesSink is the end that prints events. Its properties are a part of the source's config.
type linesSink struct {
	output      io.Writer
	stateFolder string
	format      json.Format
}

func (s *linesSink) properties() config.Declarations {
	options := s.format.Properties(parts[valuePart].property + ".")
	for i := range options {
		if options[i].Name == "value.converter.schemas.enable" {
			options[i].Default = "false"
		}
	}
	return config.Declarations{{Properties: options}}
}

func (*linesSink) place() place {
	return place{url: "standard output", property: "--state-dir", product: "stdout"}
}

func (*linesSink) traits() sink.Traits { return sink.Traits{Prints: true} }

func (s *linesSink) open(r run, from feed) sink.Store {
	var values format.Format = s.format
	if from.bytesAreJSON {
		values = embedding{s.format}
	}
	return &stdout.Sink{
		Output: s.output, Planner: from.planner, Format: values,
		PositionFile: filepath.Join(s.stateFolder, "positions", identifier(r.name)+".json"),
	}
}

// embedding prints a value of bytes as the JSON that it is.
type embedding struct{ others format.Format }

// Compile implements format.Format.
func (e embedding) Compile(node plan.Node) (format.Encoder, error) {
	if node.Schema.Type != plan.Bytes {
		return e.others.Compile(node)
	}
	text := plan.Compile(node.Expr)
	return func(line []byte, env *plan.Env) []byte {
		for _, next := range text(env).Bytes() {
			if next != '\n' && next != '\r' { // JSON has these only between its tokens.
				line = append(line, next)
			}
		}
		return line
	}, nil
}
