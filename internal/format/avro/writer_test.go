package avro_test

import (
	"bytes"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/format/avro"
	"github.com/rowtide/rowtide/internal/format/formattest"
	"github.com/rowtide/rowtide/internal/plan"
)

const rowSchema = `{"type":"record","name":"Value","namespace":"shop","fields":[{"name":"id","type":"int"}],"connect.name":"shop.Value"}`

// answer makes the registry refuse the requests of a method.
func (f *fixture) answer(method string, status int, body string) {
	f.server.ClearInterceptors()
	f.server.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
		if request.Method != method {
			return false
		}
		http.Error(w, body, status)
		return true
	})
}

func TestSubjectFollowsTheStrategy(t *testing.T) {
	for strategy, subject := range map[string]string{"TopicName": "t-value", "RecordName": "shop.Value", "TopicRecordName": "t-shop.Value"} {
		f := newFixture(t, "value.subject.name.strategy=io.confluent.kafka.serializers.subject."+strategy+"Strategy")
		if _, err := f.write(row, present, change.Int(1)); err != nil || !f.server.SubjectExists(subject) {
			t.Errorf("%s made no subject %s: %v", strategy, subject, err)
		}
	}
}

func TestEachRoutedTopicIsAskedAboutOnce(t *testing.T) {
	f := newFixture(t, "normalize.schemas=true")
	var requests atomic.Int32
	f.server.Intercept(func(_ http.ResponseWriter, request *http.Request) bool {
		if request.URL.Query().Get("normalize") == "true" {
			requests.Add(1)
		}
		return false
	})
	topic := plan.Column{Image: plan.After}
	for range 2 {
		encode, err := f.To(t.Context(), topic).Compile(plan.Node{Schema: plan.Required(plan.String), Expr: topic})
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"a", "b", "a"} {
			if got := encode(nil, formattest.Env(change.String(name))); string(got) != "\x00\x00\x00\x00\x01\x02"+name {
				t.Errorf("got %q for %s", got, name)
			}
		}
	}
	if requests.Load() != 2 || !f.server.SubjectExists("a-value") || !f.server.SubjectExists("b-value") {
		t.Errorf("%d requests did not make the two subjects", requests.Load())
	}
}

func TestNullStaysNull(t *testing.T) {
	withDefault := record("R", field("a", &plan.Schema{Type: plan.String, Optional: true, Default: plan.Text("x")}))
	for option, want := range map[string]string{"": "\x02", "false": "\x00\x02x"} {
		f := newFixture(t, "ignore.default.for.nullables="+option)
		if got, err := f.write(withDefault, present, null); err != nil || string(got[5:]) != want {
			t.Errorf("with %q, got %q (%v), want %q", option, got, err, want)
		}
	}
	if got, err := newFixture(t).write(plan.Optional(plan.Int32), null); got != nil || err != nil {
		t.Errorf("a null value is %q (%v), and no tombstone", got, err)
	}
	_, err := newFixture(t).write(row, present, null)
	wantError(t, err, fault.BadRecord, "field id has no value")
}

func TestWithoutRegisteringOnlyAKnownSchemaIsWritten(t *testing.T) {
	f := newFixture(t, "auto.register.schemas=false")
	header := f.register("t-value", rowSchema)
	f.register("t-value", `{"type":"record","name":"Value","fields":[{"name":"id","type":"long"}]}`)
	if got, err := f.write(row, present, change.Int(1)); !bytes.Equal(got, append(header, 2)) {
		t.Errorf("got %x (%v), want the id of version 1", got, err)
	}
	_, err := f.write(record("shop.Value", field("id", plan.Required(plan.String))), present, change.String("a"))
	wantError(t, err, fault.Operator, "subject t-value", "field id was long and is string", "auto.register.schemas")
}

func TestLatestVersionDecidesTheLayout(t *testing.T) {
	f := newFixture(t, "auto.register.schemas=false", "use.latest.version=true")
	f.register("t-value", rowSchema)
	f.register("t-value", `{"type":"record","name":"Other","fields":[
		{"name":"tags","type":{"type":"map","values":{"type":"array","items":"bytes"}},"default":{"k":["\u00ff"]}},
		{"name":"at","type":["null",{"type":"long","logicalType":"timestamp-micros"}],"default":null},
		{"name":"price","type":["null",{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}],"default":null},
		{"name":"id","type":["null","string","double"]}]}`)
	written, err := f.write(row, present, change.Int(3))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := f.read(written); got != `{"tags":{"k":["/w=="]},"at":null,"price":null,"id":{"string":null,"double":3.0}}` {
		t.Errorf("got %s (%v)", got, err)
	}

	id := row.Fields[0]
	for want, schema := range map[string]*plan.Schema{
		"field extra is not in Avro record Other":         record("R", id, field("extra", plan.Optional(plan.Int32))),
		"field id of Avro record Other has no value":      record("R"),
		"field id is long, but null or string or double":  record("R", field("id", plan.Required(plan.Int64))),
		"field at is long (io.debezium.time.Timestamp), ": record("R", id, field("at", &plan.Schema{Type: plan.Int64, Name: "io.debezium.time.Timestamp"})),
		"field price is a decimal of scale 3": record("R", id, field("price",
			&plan.Schema{Type: plan.Bytes, Name: plan.DecimalName, Parameters: []plan.Parameter{{Name: "scale", Value: "3"}}})),
	} {
		_, err := f.write(schema, present, present, present)
		wantError(t, err, fault.Operator, "subject t-value", "version 2", want)
	}
}

func TestIncompatibleSchemaNamesSubjectAndField(t *testing.T) {
	f := newFixture(t)
	f.register("t-value", rowSchema)
	f.answer(http.MethodPost, http.StatusConflict, `{"error_code":409,"message":"incompatible with an earlier schema"}`)
	_, err := f.write(record("shop.Value", row.Fields[0], field("total", plan.Required(plan.Int32))), present, present, present)
	wantError(t, err, fault.Operator, "subject t-value", "field total is new and has no default")
}

func TestOutageIsTransientAndNotRemembered(t *testing.T) {
	f := newFixture(t)
	f.answer(http.MethodPost, http.StatusServiceUnavailable, "")
	_, err := f.write(row, present, present)
	wantError(t, err, fault.Transient, "503")
	f.answer(http.MethodGet, http.StatusTooManyRequests, "")
	written, err := f.write(row, present, present)
	if err != nil {
		t.Fatal(err)
	}
	_, err = f.read(written)
	wantError(t, err, fault.Transient, "429")

	// A wrong path must not pass for a bad record, which a sink may skip.
	f.answer(http.MethodGet, http.StatusNotFound, `{"error_code":404}`)
	_, err = f.read(written)
	wantError(t, err, fault.Operator, "check the URL")
	f.server.Close()
	_, err = f.read(written)
	wantError(t, err, fault.Transient, "cannot be reached")
}

func TestNextURLTakesOver(t *testing.T) {
	down := newFixture(t)
	down.answer(http.MethodPost, http.StatusBadGateway, "")
	f := newFixture(t, "schema.registry.url="+down.server.URL()+", URL")
	if _, err := f.write(row, present, present); err != nil || !f.server.SubjectExists("t-value") {
		t.Errorf("the second registry has no subject: %v", err)
	}
}

func TestLoginIsSentAndNeverShown(t *testing.T) {
	const basic = "Basic dXNlcjpodW50ZXIy"
	for option, want := range map[string]string{
		"basic.auth.user.info=user:hunter2":                 basic,
		"schema.registry.basic.auth.user.info=user:hunter2": basic,
		"bearer.auth.token=hunter2":                         "Bearer hunter2",
		"schema.registry.url=":                              basic,
	} {
		sent := make(chan string, 1)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			sent <- request.Header.Get("Authorization")
			w.WriteHeader(http.StatusUnauthorized)
		}))
		defer server.Close()
		if strings.HasSuffix(option, "=") {
			option += strings.Replace(server.URL, "//", "//user:hunter2@", 1)
		}
		_, err := newFixture(t, "schema.registry.url="+server.URL, option).write(row, present, present)
		wantError(t, err, fault.Operator, "denied access")
		if got := <-sent; got != want || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s sent %q, and gave %v", option, got, err)
		}
	}
}

func TestRegistryHasToBeTrusted(t *testing.T) {
	server := httptest.NewUnstartedServer(newFixture(t).server.Handler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	address := "schema.registry.url=" + server.URL
	_, err := newFixture(t, address).write(row, present, present)
	wantError(t, err, fault.Operator, "schema.registry.ssl.truststore.location")

	f := &fixture{t: t}
	report := f.Properties("").Apply(config.Values{
		"schema.registry.url": server.URL, "schema.registry.ssl.truststore.type": "PEM",
		"schema.registry.ssl.truststore.certificates": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
	}, config.Providers{})
	if _, err := f.write(row, present, present); err != nil {
		t.Error(report.Problems, err)
	}
}

func TestApicurioIsReachedThroughItsConfluentAPI(t *testing.T) {
	f := newFixture(t)
	server := httptest.NewServer(http.StripPrefix("/apis/ccompat/v7", f.server.Handler()))
	defer server.Close()
	f.Converter = avro.Converter{Key: true}
	report := f.ApicurioProperties("").Apply(config.Values{
		"apicurio.registry.url": server.URL + "/apis/registry/v2", "apicurio.registry.auto-register": "true",
		"apicurio.registry.as-confluent": "true", "apicurio.registry.use-id": "contentId", "apicurio.registry.headers.enabled": "false",
	}, config.Providers{})
	if _, err := f.write(row, present, present); err != nil || !f.server.SubjectExists("t-key") {
		t.Error(report.Problems, err)
	}
}
