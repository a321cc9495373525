package connector

import (
	"io"
	"path/filepath"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/format/json"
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

func (*linesSink) place() place { return place{"standard output", "--state-dir"} }

func (*linesSink) traits() traits { return traits{} }

func (s *linesSink) open(r run, from feed) destination {
	return &stdout.Sink{
		Output: s.output, Planner: from.planner, Format: s.format,
		PositionFile: filepath.Join(s.stateFolder, "positions", identifier(r.name)+".json"),
	}
}
