package myconnect

import (
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
)

func build(changes config.Values) (*Settings, error) {
	values := config.Values{"database.hostname": "127.0.0.1", "database.user": "reader"}
	maps.Copy(values, changes)
	settings := &Settings{}
	return settings, Properties(settings).Apply(values, config.Providers{}).Problems.Err()
}

func TestModeHasTheSpellingsOfBothConnectorsAndTheDriver(t *testing.T) {
	for property, want := range map[string]mode{
		"database.ssl.mode=":            preferred,
		"database.ssl.mode=disable":     disabled,
		"database.ssl.mode=trust":       required,
		"database.ssl.mode=VERIFY-full": verifyIdentity,
		"driver.sslMode=REQUIRED":       required,
		"database.requireSSL=true":      required,
		"database.useSSL=false":         preferred,
	} {
		name, value, _ := strings.Cut(property, "=")
		if got, err := build(config.Values{name: value}); err != nil || got.security.mode != want {
			t.Errorf("%s: got %v, %v", property, got.security.mode, err)
		}
	}
}

func TestSettingsThatCannotBeKeptAreRefused(t *testing.T) {
	for property, want := range map[string]string{
		"database.hostname=one,,two":             "host's name",
		"database.ssl.mode=verify_ca":            "needs database.ssl.truststore",
		"database.ssl.keystore=pasted-secret":    "cannot be read",
		"database.allowPublicKeyRetrieval=false": "database.ssl.mode=required",
		"driver.sessionVariables=a":              "database.initial.statements",
	} {
		name, value, _ := strings.Cut(property, "=")
		if _, err := build(config.Values{name: value}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", property, err)
		}
	}
}

func TestDoubledSemicolonStaysInItsStatement(t *testing.T) {
	got, err := build(config.Values{"database.initial.statements": "SET @a = 'x;;y'; DO 1; "})
	if err != nil || !slices.Equal(got.initialStatements, []string{"SET @a = 'x;y'", "DO 1"}) {
		t.Errorf("got %q, %v", got.initialStatements, err)
	}
}

func TestServerThatIsNotMySQLIsToldFromAnOutage(t *testing.T) {
	for _, test := range []struct {
		greeting, want string
		class          fault.Class
	}{
		{"", "connect.timeout.ms", fault.Transient},
		{"HTTP/1.1 400 Bad Request\r\n", "does not answer as MySQL", fault.Operator},
		{"\x17\x00\x00\x00\xff\x10\x04Too many connections", "Too many connections", fault.Transient},
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		go func() {
			if conn, err := listener.Accept(); err == nil {
				defer conn.Close()
				_, _ = conn.Write([]byte(test.greeting))
				<-t.Context().Done()
			}
		}()
		changes := config.Values{"database.port": strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
		if test.greeting == "" {
			changes["connect.timeout.ms"] = "50"
		}
		settings, err := build(changes)
		if err == nil {
			_, err = settings.Connect(t.Context())
		}
		expectError(t, err, test.class, test.want)
	}
}

func expectError(t *testing.T, err error, class fault.Class, want string) {
	t.Helper()
	if err == nil || fault.ClassOf(err) != class || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v of class %d, want %q of class %d", err, fault.ClassOf(err), want, class)
	}
}
