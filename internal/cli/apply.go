package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/cluster"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/fault"
)

// What applying a file does.
const (
	created   = "created"
	updated   = "updated"
	unchanged = "unchanged"
)

// application is one file on its way to the worker.
type application struct {
	path   string
	wanted client.Connector

	Name    string `json:"name"`
	Outcome string `json:"outcome"`
	// Changed names the properties that an update adds, alters or removes.
	Changed  []string `json:"changed"`
	Warnings []string `json:"warnings"`
	DryRun   bool     `json:"dry_run"`
}

func applyCommand() *cobra.Command {
	var output outputFlags
	var dryRun bool
	command := &cobra.Command{
		Use:        "apply FILE...",
		SuggestFor: []string{"create", "add", "update", "register"},
		Short:      "Create or update connectors from their files",
		Long: "Apply makes each connector match its file, and says whether it was created, updated or unchanged. One that is\n" +
			"unchanged is left alone. A FILE is JSON, wrapped or flat, or Java properties; - is standard input.\n\n" +
			"The worker checks every file against its servers before any is stored.",
		Example: "  rowtide connectors apply orders.json orders-replica.properties\n" +
			"  rowtide connectors apply connectors/*.json --dry-run\n" +
			"  rowtide connectors apply - < orders.json",
		Args: takes(1, anyNumber, "at least one connector's file, or - for standard input"),
	}
	output.declare(command)
	command.Flags().BoolVar(&dryRun, "dry-run", false, "check the files and say what would change, and change nothing")
	onWorker(command, func(command *cobra.Command, worker *client.Client, paths []string) error {
		applications, err := readApplications(command.InOrStdin(), paths)
		if err != nil {
			return err
		}
		if err := compareAll(command.Context(), worker, applications); err != nil {
			return err
		}
		var done []application
		for _, next := range applications {
			if next.DryRun = dryRun; !dryRun {
				if err = next.store(command.Context(), worker); err != nil {
					err = fmt.Errorf("%s: %w", next.path, err)
					break
				}
			}
			done = append(done, next)
		}
		if len(done) == 0 {
			return err
		}
		return errors.Join(err, present(command, output, done, describeApplications))
	})
	return command
}

func readApplications(input io.Reader, paths []string) ([]application, error) {
	var applications []application
	var problems fault.Problems
	names, claims := map[string]string{}, map[string]string{}
	for _, path := range paths {
		next, err := readApplication(input, path)
		// The worker compares each file with what is stored, and so misses a clash between two files.
		switch claim := connector.Claim(next.wanted.Config); {
		case err != nil:
		case names[next.Name] != "":
			err = fmt.Errorf("%s and %s both name connector %s; give one of them", names[next.Name], next.path, next.Name)
		case claim != "" && claims[claim] != "":
			err = fmt.Errorf("%s and %s both use %s; give each its own slot.name", claims[claim], next.path, claim)
		default:
			names[next.Name], claims[claim] = next.path, next.path
			applications = append(applications, next)
		}
		if err != nil {
			problems = append(problems, fault.Problem{Message: err.Error()})
		}
	}
	if len(problems) > 0 {
		return nil, refusal(problems)
	}
	return applications, nil
}

func readApplication(input io.Reader, path string) (_ application, err error) {
	var document config.Document
	if path == "-" {
		path = "standard input"
		document, err = config.Read(input, path)
	} else {
		document, err = config.ReadFile(path)
	}
	if err != nil {
		return application{}, err
	}
	name := strings.TrimSpace(document.Values[connect.NameProperty])
	if name == "" {
		return application{}, fmt.Errorf("%s names no connector; give it a name", path)
	}
	if _, err := cluster.ParseTarget(document.InitialState); err != nil {
		return application{}, fmt.Errorf("%s: %w", path, err)
	}
	document.Values[connect.NameProperty] = name
	return application{path: path, Name: name, wanted: client.Connector{Name: name, Config: document.Values, InitialState: document.InitialState}}, nil
}

// compareAll learns what each application would do, or all that is wrong with them.
func compareAll(ctx context.Context, worker *client.Client, applications []application) error {
	var problems fault.Problems
	for i := range applications {
		next := &applications[i]
		comparison, err := worker.Compare(ctx, next.wanted)
		if client.RefusedWith(err, http.StatusBadRequest) {
			problems = append(problems, fault.Problem{Message: next.path + ": " + err.Error()})
			continue
		}
		if err != nil {
			return err
		}
		next.Outcome, next.Changed, next.Warnings = updated, comparison.Changed, comparison.Warnings
		if !comparison.Exists {
			next.Outcome, next.Changed = created, []string{}
		} else if len(comparison.Changed) == 0 {
			next.Outcome = unchanged
		}
	}
	if len(problems) > 0 {
		return refusal(problems)
	}
	return nil
}

func (a application) store(ctx context.Context, worker *client.Client) error {
	switch a.Outcome {
	case created:
		return worker.Create(ctx, a.wanted)
	case updated:
		return worker.Update(ctx, a.wanted)
	default:
		return nil
	}
}

func describeApplications(applications []application) string {
	var text strings.Builder
	for _, next := range applications {
		text.WriteString(next.Name + ": ")
		if next.DryRun && next.Outcome != unchanged {
			text.WriteString("would be ")
		}
		text.WriteString(next.Outcome)
		if len(next.Changed) > 0 {
			text.WriteString(" (" + strings.Join(next.Changed, ", ") + ")")
		}
		text.WriteString("\n")
		for _, warning := range next.Warnings {
			text.WriteString("  warning: " + warning + "\n")
		}
	}
	return text.String()
}
