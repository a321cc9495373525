package config

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/rowtide/rowtide/internal/pattern"
)

// sample has a property of each kind.
type sample struct {
	Host, Password, Mode, Delimiter string
	Port                            uint16
	Verbose                         bool
	Wait                            time.Duration
	Client                          map[string]string
	Salts                           []string
}

func (s *sample) properties() Declarations {
	modes := OneOf("fast", "safe", "loose").Also("safe", "careful").Refusing("it needs Java", "custom").Unheeded("nothing is loose", "loose")
	return Declarations{{Title: "Sample", Properties: []Property{
		{Name: "host", OldNames: []string{"server"}, Required: true, Value: Text.Into(&s.Host), Help: "The server."},
		{Name: "port", Default: "5432", Value: Between[uint16](1, 65535).Into(&s.Port), Help: "The port."},
		{Name: "login", Value: Password.Into(&s.Password), Help: "The password."},
		{Name: "mode", Default: "fast", Value: modes.Into(&s.Mode), Help: "The mode."},
		{Name: "delimiter", Default: ".", Value: Text.OrEmpty().Into(&s.Delimiter), Help: "The delimiter."},
		{Name: "verbose", Value: Bool.Into(&s.Verbose), Help: "Says more."},
		{Name: "wait.ms", Value: Milliseconds.Into(&s.Wait), Help: "The wait."},
		{Name: "include.list", Value: Patterns.Checked(), Help: "These."},
		{Name: "exclude.list", Excludes: "include.list", Value: Patterns.Checked(), Help: "Not these."},
		{Name: "client.<setting>", Value: Collect(&s.Client, ""), Help: "For the client."},
		{Name: "hash.with.salt.<salt>", Help: "Hashes.", Value: Patterns.Each(func(parts []string, _ pattern.List) error {
			s.Salts = append(s.Salts, parts[0])
			return nil
		})},
		{Name: "channels", Default: "source", Value: Refused(TypeList), Help: "There are none."},
		NoEffect("client.heap", Long, "There is no JVM."),
	}}}
}

func apply(values Values, providers Providers) (sample, Report) {
	var s sample
	report := s.properties().Apply(values, providers)
	return s, report
}

func messages(report Report) map[string]string {
	found := map[string]string{}
	for _, problem := range report.Problems {
		found[problem.Property] = problem.Message
	}
	return found
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func TestDefaultsStandForMissingAndEmptyValues(t *testing.T) {
	got, report := apply(Values{"host": "db", "port": " ", "channels": ""}, Providers{})
	equal(t, report, Report{})
	equal(t, got, sample{Host: "db", Port: 5432, Mode: "fast", Delimiter: "."})
}

func TestValuesAreReadAsPeopleWriteThem(t *testing.T) {
	got, report := apply(Values{
		"server": " db ", "port ": "+1", "login": " pass word ", "mode": "CAREFUL", "delimiter": "", "verbose": "True", //nolint:gocritic // The space is the point.
		"wait.ms": "9223372036854775807", "client.a.b": "1", "client.empty": "", "client.heap": "5",
		"hash.with.salt.a.b": "x, y", "channels": "SOURCE", "_comment": "anything",
	}, Providers{})
	equal(t, report, Report{})
	equal(t, got, sample{
		Host: "db", Port: 1, Password: " pass word ", Mode: "safe", Verbose: true, Wait: 9223372036854 * time.Millisecond,
		Client: map[string]string{"a.b": "1", "empty": ""}, Salts: []string{"a.b"},
	})
}

func TestEveryProblemIsReportedAtOnce(t *testing.T) {
	_, report := apply(Values{
		"port": "65536", "mode": "custom", "verbose": "yes", "include.list": "a", "exclude.list": "b",
		"channels": "kafka", "client.heap": "big", "hash.with.salt.pepper": "(",
	}, Providers{})
	equal(t, messages(report), map[string]string{
		"host":         "host is required: the server.",
		"port":         `port cannot be "65536"; it must be a whole number from 1 to 65535`,
		"mode":         `mode cannot be "custom": it needs Java; it must be fast, safe or loose`,
		"verbose":      `verbose cannot be "yes"; it must be true or false`,
		"exclude.list": "exclude.list and include.list cannot both be set; keep one",
		"channels":     "channels is not supported. There are none.",
		"client.heap":  `client.heap cannot be "big"; it must be a whole number`,
		"hash.with.salt.********": `hash.with.salt.******** cannot be "(": ( is not a usable regular expression: a ( is not ` +
			`closed (in a list, write a comma inside it as \,); it must be regular expressions, separated by commas`,
	})
}

func TestListInQuotesIsRefused(t *testing.T) {
	for list, refused := range map[string]bool{`"a.b,a.c"`: true, `'a.b'`: true, `"a.b", "a.c"`: true, `"a"."b"`: false, `a.o'clock`: false} {
		_, report := apply(Values{"host": "db", "exclude.list": list}, Providers{})
		if (len(report.Problems) > 0) != refused {
			t.Errorf("%s gave %v", list, report.Problems)
		}
	}
}

func TestWhatIsPassedOverDrawsAWarning(t *testing.T) {
	got, report := apply(Values{
		"host": "new", "server": "old", "mode": "loose", "exclude_list": "a", "hash.wth.salt.pepper": "a", "zzzzzzzz": "1",
	}, Providers{})
	equal(t, got.Host, "new")
	equal(t, report, Report{Warnings: []string{
		"exclude_list is not a known property and is ignored; the nearest is exclude.list",
		"hash.wth.salt.******** is not a known property and is ignored; the nearest is hash.with.salt.<salt>",
		"zzzzzzzz is not a known property and is ignored",
		"server is ignored, because host is the same property and has another value",
		"mode=loose has no effect: nothing is loose",
	}})
}

func TestFinishRunsOnlyForGroupsWhoseValuesAreValid(t *testing.T) {
	var finished []string
	group := func(name string) Group {
		return Group{
			Properties: []Property{{Name: name, Value: Bool.Checked()}},
			Finish:     func(*Report) { finished = append(finished, name) },
		}
	}
	Declarations{group("bad"), group("good")}.Apply(Values{"bad": "?", "good": "true"}, Providers{})
	equal(t, finished, []string{"good"})
}

func TestValidationHasConnectsShapeAndNoSecret(t *testing.T) {
	values := Values{"server": "db", "login": "hunter2", "mode": "x", "hash.with.salt.pepper": "("}
	_, report := apply(values, Providers{})
	validation := new(sample).properties().Validation("Sample", values, report)
	equal(t, validation.ErrorCount, 2)
	equal(t, *validation.Configs[0].Value.Value, "db")

	mode, _ := json.Marshal(validation.Configs[3])
	equal(t, string(mode), `{"definition":{"name":"mode","type":"STRING","required":false,"default_value":"fast",`+
		`"importance":"LOW","documentation":"The mode.","group":"Sample","order_in_group":4,"width":"MEDIUM",`+
		`"display_name":"mode","dependents":[]},"value":{"name":"mode","value":"x","recommended_values":["fast","safe","loose"],`+
		`"errors":["mode cannot be \"x\"; it must be fast, safe or loose"],"visible":true}}`)
	member := validation.Configs[len(validation.Configs)-1]
	equal(t, []any{member.Definition.Name, len(member.Value.Errors)}, []any{"hash.with.salt.********", 1})

	whole, _ := json.Marshal(validation)
	if strings.Contains(string(whole), "hunter2") || strings.Contains(string(whole), "pepper") {
		t.Errorf("a secret is in %s", whole)
	}
}

func TestReferenceSaysWhatBecomesOfEachProperty(t *testing.T) {
	page := new(sample).properties().Reference()
	for _, want := range []string{
		"| `host` | required | The server. Also read as `server`. |",
		"| `mode` | `fast` | The mode. Values: `fast`, `safe` or `loose`. Refuses `custom`: it needs Java. Warns about `loose`",
		"### Accepted without effect\n\n| Property | Default | Description |\n|---|---|---|\n| `client.heap` |",
		"### Refused\n\n| Property | Default | Description |\n|---|---|---|\n| `channels` | `source` |",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q:\n%s", want, page)
		}
	}
}
