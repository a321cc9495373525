package logging_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rowtide/rowtide/internal/connect/logging"
)

type address struct{ Host, Password string }

func (a address) String() string { return a.Host }

func TestJSONSpellsValuesAsTextDoes(t *testing.T) {
	var output strings.Builder
	log := logging.NewJSON(&output, logging.Info).Named("rowtide").With("connector", "shop")
	log.Debug("hidden")
	log.Warn("retrying", "in", time.Second, "rows", 3, "at", address{"db", "hunter2"}, "cause", errors.New("no\nanswer"))
	const want = `"level":"WARN","msg":"retrying","connector":"shop","in":"1s","rows":3,"at":"db","cause":"no\nanswer"}` + "\n"
	if _, got, _ := strings.Cut(output.String(), ","); got != want {
		t.Errorf("the log is %s, want %s", got, want)
	}
}
