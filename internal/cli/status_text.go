package cli

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/human"
	"github.com/rowtide/rowtide/internal/meter"
)

// overview gives each pipeline a row, and each of their problems and warnings a paragraph.
func (r statusReport) overview() string {
	if len(r.Pipelines) == 0 {
		return noConnectors
	}
	table := human.NewTable("NAME", "HEALTH", ">RATE", ">LAG", ">EVENTS", ">RETAINED", "LAST EVENT")
	var notes strings.Builder
	for _, p := range r.Pipelines {
		table.Add(p.Name, p.health(), p.rate(), p.lag(), human.Count(p.Events), p.retained(), ago(p.LastCommit, r.Now))
		notes.WriteString(p.notes(r.Now))
	}
	return table.String() + notes.String()
}

// detail is for a report of one pipeline.
func (r statusReport) detail() string {
	p := r.Pipelines[0]
	facts := human.NewTable("Connector", p.Name)
	facts.Add("Health", p.health())
	facts.Add("Source", p.Source.Address)
	facts.Add("Sink", p.Sink.Address)
	facts.Add("Workers", strings.Join(p.Workers, ", "))
	facts.Add("Events", human.Count(p.Events))
	facts.Add("Rate", p.rate())
	facts.Add("Lag", p.lag())
	facts.Add("Last event", ago(p.LastCommit, r.Now))
	if p.Copy != nil {
		facts.Add("Copying", fmt.Sprintf("%s, %s rows so far", p.Copy.Table, human.Count(p.Copy.Rows)))
	}
	if p.Retention != nil {
		facts.Add("Retained", p.retention())
	}
	return facts.String() + p.counts() + p.notes(r.Now)
}

func (p pipelineStatus) counts() string {
	if len(p.Tables) == 0 {
		return ""
	}
	heading := "TABLE"
	if p.Source.Kind == "kafka" {
		heading = "TOPIC"
	}
	table := human.NewTable(heading, ">READ", ">CREATE", ">UPDATE", ">DELETE", ">TRUNCATE")
	for _, t := range p.Tables {
		table.Add(t.Name, human.Count(t.Read), human.Count(t.Create), human.Count(t.Update), human.Count(t.Delete), human.Count(t.Truncate))
	}
	return "\n" + table.String()
}

func (p pipelineStatus) notes(now time.Time) string {
	var text strings.Builder
	note := func(heading, message string) {
		fmt.Fprintf(&text, "\n%s: %s\n  %s\n", p.Name, heading, strings.ReplaceAll(strings.TrimSpace(message), "\n", "\n  "))
	}
	if p.Problem != nil {
		heading := string(p.Health)
		if p.Problem.Since != nil {
			heading += " for " + human.Duration(now.Sub(*p.Problem.Since))
		}
		note(heading, p.Problem.Message+p.nextStep())
	}
	for _, warning := range p.Warnings {
		note("warning", warning)
	}
	if p.Retention != nil && p.Retention.Advice != "" {
		note("retained log", p.Retention.Advice)
	}
	return text.String()
}

// nextStep follows the remedy of a failure. That of lost history names a command of its own.
func (p pipelineStatus) nextStep() string {
	if p.Health != meter.Failed || p.Problem.Class == fault.HistoryLost.String() {
		return ""
	}
	return "\nOnce that is mended: rowtide connectors restart " + shellWord(p.Name)
}

func (p pipelineStatus) health() string {
	if p.Health == meter.Copying && p.Copy != nil && p.Copy.Fraction > 0 {
		return fmt.Sprintf("%s %d%%", p.Health, int(100*p.Copy.Fraction))
	}
	return string(p.Health)
}

func (p pipelineStatus) rate() string {
	if p.Rate > 0 && p.Rate < 10 {
		return fmt.Sprintf("%.1f/s", p.Rate)
	}
	return human.Count(int64(math.Round(p.Rate))) + "/s"
}

func (p pipelineStatus) lag() string {
	if p.LagMillis == nil {
		return ""
	}
	return human.Millis(*p.LagMillis)
}

func (p pipelineStatus) retained() string {
	if p.Retention == nil || p.Retention.RetainedBytes == nil {
		return ""
	}
	return human.Bytes(*p.Retention.RetainedBytes)
}

func (p pipelineStatus) retention() string {
	slot := p.Retention
	text := fmt.Sprintf("%s in %s %s", cmp.Or(p.retained(), "an unknown amount"), slot.Kind, slot.Name)
	if slot.UntilLimitMs != nil {
		text += ", " + human.Millis(*slot.UntilLimitMs) + " until it is lost"
	}
	return text
}

func ago(moment *time.Time, now time.Time) string {
	if moment == nil {
		return ""
	}
	return human.Duration(now.Sub(*moment)) + " ago"
}
