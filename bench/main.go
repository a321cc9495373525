// Bench times Rowtide beside Debezium and other baselines, on the same real servers and with the same work:
//
//	go run ./bench -list
//	go run ./bench -runs 3 headline
//	go run ./bench backlog/mysql/wide/avro
//
// A [cell] is a work and the circumstances in which it is done. Its [goal] names a baseline and a target. A [race] loads
// the cell's [dataset] once, and gives each run of each contestant a [lane] from there to a destination of its own. A run
// counts only once an audit has found all of the dataset's history at that destination.
//
// The servers share the machine with the contestant, so run nothing else, and trust ratios more than rates.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

const usage = `Usage: bench [FLAG...] [SECTION | CELL]...

With no argument it runs every listed cell. With "-" it runs those on each line of its input, and keeps the servers up between lines.

`

// options are the command line's flags.
type options struct {
	runs    int
	size    sizing
	only    string
	results string
	timeout time.Duration

	list, report, publish bool
}

func main() {
	var chosen options
	flag.IntVar(&chosen.runs, "runs", 1, "the runs of each contestant, whose median counts")
	flag.Float64Var(&chosen.size.scale, "scale", 1, "a factor for the size of each cell")
	flag.BoolVar(&chosen.size.smoke, "smoke", false, "only see that the cells work: tiny sizes and no warm-up")
	flag.StringVar(&chosen.results, "results", "", "a `file` that keeps the results; runs that it has are not repeated")
	flag.StringVar(&chosen.only, "only", "", "time this `contestant` alone, such as rowtide, and replace its results")
	flag.DurationVar(&chosen.timeout, "timeout", 20*time.Minute, "how long one cell may take")
	flag.BoolVar(&chosen.list, "list", false, "print the listed cells, and the words that others can be made of")
	flag.BoolVar(&chosen.report, "report", false, "time nothing, and report what -results has")
	flag.BoolVar(&chosen.publish, "publish", false, "as -report, and write the tables and the chart of "+pagePath)
	flag.Usage = func() {
		fmt.Fprint(flag.CommandLine.Output(), usage)
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := run(chosen, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (o options) check() error {
	switch {
	case o.runs < 1 || o.size.scale <= 0:
		return errors.New("-runs and -scale must be above zero")
	case o.only != "" && contestants[o.only].title == "":
		return fmt.Errorf("-only takes one of %s", strings.Join(words(contestants), ", "))
	case (o.report || o.publish) && o.results == "":
		return errors.New("there is nothing to report without -results")
	case o.publish && o.size.smoke:
		return errors.New("the figures of -smoke mean nothing, so they cannot be published")
	}
	return nil
}

func run(chosen options, names []string) (err error) {
	if err := chosen.check(); err != nil {
		return err
	}
	if chosen.list {
		fmt.Print(listing(chosen.size))
		return nil
	}
	kept, err := openResults(chosen.results)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	m := matrix{options: chosen, kept: kept, arena: newArena()}
	defer func() { err = errors.Join(err, m.arena.close()) }()

	if !slices.Equal(names, []string{"-"}) {
		return m.run(ctx, names)
	}
	context.AfterFunc(ctx, stop) // A wait for input does not notice the first signal, so the second must end the process.
	lines := bufio.NewScanner(os.Stdin)
	for ctx.Err() == nil && lines.Scan() {
		if err := m.run(ctx, strings.Fields(lines.Text())); err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
		}
		fmt.Println("done:", lines.Text())
	}
	return lines.Err()
}
