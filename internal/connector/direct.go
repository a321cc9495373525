package connector

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/sink"
)

const (
	// sinkPrefix starts the properties of a source connector's config that are those of its own sink.
	sinkPrefix  = "sink."
	urlProperty = "url"
)

// isDirect reports whether a source connector's config names a sink.
func isDirect(values config.Values) bool { return len(sinkValues(values)) > 0 }

func sinkValues(values config.Values) config.Values {
	ofSink := config.Values{}
	for name, value := range values {
		if name, found := strings.CutPrefix(strings.TrimSpace(name), sinkPrefix); found && strings.TrimSpace(value) != "" {
			ofSink[name] = value
		}
	}
	return ofSink
}

// readDirect reads a source connector's config that names a sink.
func (d *Defaults) readDirect(into *Connector, class Class, values config.Values) config.Report {
	into.sinkPrefix = sinkPrefix
	report := d.readDatabase(into, class, values, nil)
	report.Merge(d.readSink(into, sinkValues(values)))
	return report
}

// readDatabase gives a direct pipeline its name and its source. What the config says about Kafka is passed over,
// unless further declarations take it up.
func (d *Defaults) readDatabase(into *Connector, class Class, values config.Values, further config.Declarations) config.Report {
	both := class.throughKafka(scope{values: values})
	report := slices.Concat(both.sink.properties().Ignored(), commonProperties(&into.Name), both.source.properties(),
		into.transformProperties(Source, values), into.tolerance.properties(), into.Schedule.directProperties(),
		further).Apply(withOwnNames(class, values), d.providers)
	if len(report.Problems) == 0 {
		into.source = both.source
	}
	return report
}

// readSink gives a direct pipeline its sink: a mirror if the config has a url, and otherwise that of a class.
func (d *Defaults) readSink(into *Connector, values config.Values) config.Report {
	var report config.Report
	if _, found := values[urlProperty]; found {
		report = d.readMirror(into, values)
	} else if class, found := requireClass(values, &report, Sink); found {
		both := class.throughKafka(scope{})
		into.sink = both.sink
		values = maps.Clone(values)
		values[nameProperty] = "sink" // The pipeline has a name already.
		report = slices.Concat(both.source.properties().Ignored(), both.Schedule.properties(Sink).Ignored(), commonProperties(new(string)),
			into.sink.properties(), into.wanted.properties(),
			into.transformProperties(Sink, values), into.tolerance.properties()).Apply(values, d.providers)
	}
	report.Problems = into.sinkPrefix.onProblems(report.Problems)
	for i, warning := range report.Warnings {
		report.Warnings[i] = string(into.sinkPrefix) + warning
	}
	return report
}

func (d *Defaults) readMirror(into *Connector, values config.Values) config.Report {
	var report config.Report
	types := url.Values{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if strings.HasPrefix(name, sink.TypePrefix) {
			types.Set(name, values[name])
		} else if name != urlProperty {
			report.Reject(name, "%s does not apply to a mirror; to choose how rows are written, replace %s%s by %[2]s%[4]s "+
				"and that class's properties", name, sinkPrefix, urlProperty, classProperty)
		}
	}
	address, err := d.providers.Resolve(strings.TrimSpace(values[urlProperty]), &report.Secrets)
	if err != nil {
		report.Reject(urlProperty, "%s cannot be resolved: %v", urlProperty, err)
		return report
	}
	class, err := classOfURL(address, Sink)
	if err == nil {
		into.sink, err = class.newMirror(config.WithParameters(address, types), into.hasTransforms())
	}
	if err != nil {
		report.Reject(urlProperty, "%s is not usable: %v", urlProperty, err)
	} else if source, isDatabase := into.source.(*databaseSource); isDatabase && source.database.reads(into.sink.place()) {
		report.Reject(urlProperty, "%s names the source's own database, which cannot be its own mirror; name another", urlProperty)
	}
	return report
}

// prefix is what a user wrote before the names of some properties.
type prefix string

func (p prefix) onProblems(problems fault.Problems) fault.Problems {
	for i, problem := range problems {
		problems[i].Property = string(p) + problem.Property
		if strings.HasPrefix(problem.Message, problem.Property+" ") {
			problems[i].Message = string(p) + problem.Message
		}
	}
	return problems
}

// withOwnNames completes a direct pipeline's config, so that it shares nothing on the server with another by default.
func withOwnNames(class Class, values config.Values) config.Values {
	completed := maps.Clone(values)
	for name, value := range class.newCapture(values).ownNames(identifier(strings.TrimSpace(values[nameProperty]))) {
		if strings.TrimSpace(values[name]) == "" {
			completed[name] = value
		}
	}
	return completed
}

var notInIdentifier = regexp.MustCompile(`[^a-z0-9_]`)

// identifier makes a pipeline's name fit for a slot, a publication and a file. Different names stay different.
func identifier(name string) string {
	const longest = 40
	if len(name) <= longest && !notInIdentifier.MatchString(name) {
		return "rowtide_" + name
	}
	return fmt.Sprintf("rowtide_%.*s_%s", longest, notInIdentifier.ReplaceAllString(strings.ToLower(name), "_"), digest(name))
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:6])
}
