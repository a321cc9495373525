package cli

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rowtide/rowtide/internal/browse"
	"github.com/rowtide/rowtide/internal/connect/client"
	"github.com/rowtide/rowtide/internal/connect/rest"
	"github.com/rowtide/rowtide/internal/human"
)

const topicsFolder = "/dev/kafka/local/topics"

func lsCommand() *cobra.Command {
	var long bool
	var output outputFlags
	command := &cobra.Command{
		Use:   "ls [PATH]",
		Short: "List topics as files, or show one's schema",
		Long: "Ls walks the topics of a worker's Kafka as the files of " + topicsFolder + ", which is the default PATH and the\n" +
			"start of a relative one. For a topic, -l adds the schema of its rows.\n\n" + workerExitHelp,
		Example:           "  rowtide ls\n  rowtide ls -l " + topicsFolder + "\n  rowtide ls -l demo.public.orders",
		Args:              takes(0, 1, "one path at most"),
		ValidArgsFunction: completeTopic,
	}
	command.Flags().BoolVarP(&long, "long", "l", false, "show partitions, records, sizes and connectors")
	output.declare(command)
	onWorker(command, func(command *cobra.Command, worker *client.Client, arguments []string) error {
		found, err := locate(strings.Join(arguments, ""))
		switch {
		case err != nil:
			return err
		case found.child != "":
			return present(command, output, []folderEntry{{found.child}}, func([]folderEntry) string { return found.child + "\n" })
		case found.topic != "":
			topic, err := worker.Topic(command.Context(), found.topic)
			if err != nil {
				return err
			}
			return present(command, output, topic, func(topic rest.TopicDetail) string { return describeTopic(topic, long) })
		}
		topics, err := worker.Topics(command.Context())
		if err != nil {
			return err
		}
		return present(command, output, topics, func(topics []browse.Topic) string { return describeTopics(topics, long) })
	})
	return command
}

type folderEntry struct {
	Name string `json:"name"`
}

// location is a topic, a folder on the way to the topics with its only child, or else their own folder.
type location struct{ topic, child string }

func locate(given string) (location, error) {
	whole := path.Clean(given)
	if !path.IsAbs(given) {
		whole = path.Join(topicsFolder, given)
	}
	if whole == topicsFolder {
		return location{}, nil
	}
	if path.Dir(whole) == topicsFolder {
		return location{topic: path.Base(whole)}, nil
	}
	if below, isAbove := strings.CutPrefix(topicsFolder, strings.TrimSuffix(whole, "/")+"/"); isAbove {
		child, _, _ := strings.Cut(below, "/")
		return location{child: child}, nil
	}
	return location{}, exitError{exitNotFound, fmt.Errorf("there is no %s; topics are in %s", given, topicsFolder)}
}

func completeTopic(command *cobra.Command, arguments []string, typed string) ([]string, cobra.ShellCompDirective) {
	return completing(1, func(worker *client.Client, ctx context.Context) (names []string, err error) {
		topics, err := worker.Topics(ctx)
		for _, topic := range topics {
			if path.IsAbs(typed) {
				topic.Name = path.Join(topicsFolder, topic.Name)
			}
			names = append(names, topic.Name)
		}
		return names, err
	})(command, arguments, typed)
}

func describeTopics(topics []browse.Topic, long bool) string {
	var names strings.Builder
	table := human.NewTable("TOPIC", ">PARTITIONS", ">RECORDS (AT MOST)", ">SIZE", "CONNECTORS")
	for _, topic := range topics {
		var records, size string
		if topic.Records != nil {
			records = human.Count(*topic.Records)
		}
		if topic.Bytes != nil {
			size = human.Bytes(*topic.Bytes)
		}
		names.WriteString(human.Line(topic.Name) + "\n")
		table.Add(topic.Name, strconv.Itoa(topic.Partitions), records, size, strings.Join(topic.Connectors, ","))
	}
	if long {
		return table.String()
	}
	return names.String()
}

func describeTopic(topic rest.TopicDetail, long bool) string {
	text, schema := describeTopics([]browse.Topic{topic.Topic}, long), topic.Schema
	switch {
	case !long:
		return text
	case len(schema.Row) == 0:
		return text + "\nIt has no columns to show. Notation: " + string(cmp.Or(schema.Notation, "unknown")) + ".\n"
	}
	notes := map[string][]string{}
	for _, field := range schema.Key {
		notes[field.Name] = []string{"key"}
	}
	table := human.NewTable("COLUMN", "TYPE", "NOTES")
	for _, field := range schema.Row {
		if !field.Optional {
			notes[field.Name] = append(notes[field.Name], "not null")
		}
		table.Add(field.Name, field.Type, strings.Join(notes[field.Name], ", "))
	}
	if text += "\n" + table.String(); schema.Notation == browse.JSON {
		text += "\nIts records carry no schema, so these are only the types that JSON has.\n"
	}
	return text
}
