package cli

import (
	"errors"
	"io/fs"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func everyCommand(command *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{command}
	for _, child := range command.Commands() {
		all = append(all, everyCommand(child)...)
	}
	return all
}

var shellToken = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)

// argumentsOf returns what a shell would pass to the first command of a line.
func argumentsOf(line string) (arguments []string) {
	for _, word := range shellToken.FindAllString(line, -1)[1:] {
		if strings.ContainsAny(word[:1], "|<>#") {
			break
		}
		arguments = append(arguments, strings.Trim(word, `'"`))
	}
	return arguments
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	for _, described := range everyCommand(rootCommand()) {
		for line := range strings.SplitSeq(described.Example, "\n") {
			if !strings.HasPrefix(line, "  "+described.CommandPath()) {
				t.Errorf("%q is no example of %s", line, described.CommandPath())
				continue
			}
			root := rootCommand()
			for _, command := range everyCommand(root) {
				command.RunE = func(*cobra.Command, []string) error { return nil }
			}
			root.SetArgs(argumentsOf(line))
			if err := root.ExecuteContext(t.Context()); err != nil {
				t.Errorf("%s: %v", line, err)
			}
		}
	}
}

func TestMistakesAreMisusesThatSayWhatToType(t *testing.T) {
	for line, want := range map[string]string{
		"statsu":                     "did you mean `rowtide status`?",
		"statsu --watch":             "did you mean `rowtide status`?",
		"connectors create a.json":   "did you mean `rowtide connectors apply`?",
		"connectors orders":          "see `rowtide connectors --help`",
		"connectors pause":           "give the name of at least one connector",
		"completion bsh":             "did you mean `rowtide completion bash`",
		"status --wach":              "unknown flag: --wach; see `rowtide status --help`",
		"status --interval 1s":       "goes with --watch",
		"version now":                "see `rowtide version --help`",
		"connectors --url ftp://a.b": "is not a worker's address",
	} {
		expect(t, line, exitUsage, want)
	}
}

func TestEveryCommandSaysThatTheWorkerIsDown(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	t.Setenv(urlVariable, gone.URL)
	t.Chdir(t.TempDir())
	writeFile(t, "shop", "name=shop")
	for _, command := range everyCommand(rootCommand()) {
		if command.Flag("url") == nil {
			continue
		}
		line := strings.TrimPrefix(command.CommandPath(), "rowtide ")
		if command.ValidateArgs(nil) != nil {
			line += " shop"
		}
		if output, status := manage(t, strings.Fields(line)...); !strings.Contains(output, "no worker answers at "+gone.URL) ||
			status != exitWorkerDown {
			t.Errorf("%s gave status %d and %s", line, status, output)
		}
	}
}

func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	var product strings.Builder
	tree := os.DirFS("..")
	err := fs.WalkDir(tree, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		code, err := fs.ReadFile(tree, path)
		product.Write(code)
		return err
	})
	page, pageErr := os.ReadFile("../../docs/troubleshooting.md")
	if err := errors.Join(err, pageErr); err != nil {
		t.Fatal(err)
	}
	for _, cell := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(string(page), -1) {
		for _, quoted := range regexp.MustCompile("`[^`]*`").FindAllString(cell, -1) {
			for part := range strings.SplitSeq(strings.Trim(quoted, "`"), "…") {
				if !strings.Contains(product.String(), part) {
					t.Errorf("no message has %q", part)
				}
			}
		}
	}
}
