package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestHealthFailsUntilTheWorkerIsReady(t *testing.T) {
	for code, want := range map[int]int{http.StatusOK: 0, http.StatusServiceUnavailable: exitWorkerDown, http.StatusInternalServerError: exitWorkerDown} {
		worker := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
			reply.WriteHeader(code)
			_, _ = io.WriteString(reply, `{"message": "Waiting for Kafka."}`)
		}))
		command := rootCommand()
		command.SetArgs([]string{"health", "--url", worker.URL})
		command.SetOut(io.Discard)
		err := command.ExecuteContext(t.Context())
		if exitStatus(err) != want || err != nil && !strings.Contains(err.Error(), "is not ready: Waiting for Kafka.") {
			t.Errorf("a reply of %d gave %v, want status %d", code, err, want)
		}
		worker.Close()
	}
}
