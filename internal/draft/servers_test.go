//go:build integration

package draft_test

import (
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/draft"
	"github.com/rowtide/rowtide/test/dcp"
	"github.com/rowtide/rowtide/test/servers"
)

func TestMain(m *testing.M) { servers.Main(m) }

// nowhere is a worker's file for the calls that do not connect to Kafka.
var nowhere = config.Values{"bootstrap.servers": "localhost:1"}

func newShop(t *testing.T) (*servers.Database, config.Values) {
	t.Helper()
	db := servers.SharedPostgres(t).NewDatabase(t)
	db.Exec(t, `
		CREATE TABLE users (id int PRIMARY KEY, email text NOT NULL, ssn text, due numeric(7,2));
		INSERT INTO users SELECT n, 'ann@example.com', '078-05-1120', 12.5 FROM generate_series(1, 8) n;
		CREATE TABLE "Users" (id int PRIMARY KEY);
		CREATE TABLE log (line text);
		INSERT INTO log SELECT repeat('é', 9000) FROM generate_series(1, 300);
		ANALYZE`)
	return db, with(db.Connector(), "name", db.Name, "slot.name", "", "topic.prefix", "shop")
}

func preview(t *testing.T, desk draft.Desk, of draft.Draft, schema, table string) (draft.Preview, error) {
	t.Helper()
	return desk.Preview(t.Context(), draft.PreviewRequest{Draft: of, Preview: draft.Name{Schema: schema, Table: table}})
}

// run stores a draft as the console does, and runs it until it has caught up.
func run(t *testing.T, desk draft.Desk, of draft.Draft) {
	t.Helper()
	result, err := desk.Config(t.Context(), of)
	servers.Must(t, err)
	values := with(of.Config)
	maps.Copy(values, result.Derived)
	parsed, report := desk.Worker.Parse(values)
	servers.Must(t, report.Problems.Err())
	parsed.UntilCaughtUp = true
	servers.Must(t, parsed.Task(connector.Observer{Log: slog.New(slog.DiscardHandler), Health: func(error) {}}).Run(t.Context()))
}

func TestPostgresIsLookedAtStepByStepAndStaysAsItWas(t *testing.T) {
	t.Parallel()
	db, values := newShop(t)
	desk, ctx := newDesk(t, nil), t.Context()

	findings, err := desk.Check(ctx, draft.Draft{Config: with(values, "database.password", "hunter2")})
	expect(t, findings, err, `"property":"database.password"`, "!hunter2")
	findings, err = desk.Check(ctx, draft.Draft{Config: values})
	expect(t, findings, err, `{"problems":[],"warnings":[]}`)
	const keyless = `"remedy":"leave it out, or run this","command":"ALTER TABLE public.log REPLICA IDENTITY FULL;"`
	findings, err = desk.Check(ctx, draft.Draft{Config: values, Tables: []draft.Choice{choice("public", "log")}})
	expect(t, findings, err, keyless)

	inventory, err := desk.Tables(ctx, draft.Draft{Config: with(values, "table.include.list", "public.log")})
	expect(t, inventory, err, keyless, `"table":"Users"`, `"key":["id"],"columns":[{"name":"id","type":"integer","nullable":false},`,
		`{"name":"due","type":"numeric(7,2)","nullable":true}],"problems":[]}`)
	if rows := *inventory.Tables[2].Rows; rows < 8 {
		t.Errorf("users has %d rows", rows)
	}

	masked := draft.Draft{Config: with(values, "column.mask.with.3.chars", "public.users.email"), Tables: []draft.Choice{choice("public", "users", "ssn")}}
	shown, err := preview(t, desk, masked, "public", "users")
	expect(t, shown, err, "!ann@", "!ssn", "!078-05-1120")
	expect(t, shown.Unwrapped, nil, `{"name":"due","type":"decimal(7,2) as bytes","nullable":true}`,
		`"topic":"shop.public.users","key":"{\"id\":1}","value":"{\"id\":1,\"email\":\"***\",\"due\":\"BOI=\"`, `"cells":["5","***","12.50"`, `!["6"`)
	expect(t, shown.Envelopes, nil, `"value":"{\"before\":null,\"after\":{\"id\":1,\"email\":\"***\"`, `\"op\":\"r\"`)
	shown, err = preview(t, desk, masked, "public", "Users")
	expect(t, shown.Unwrapped, err, `"fields":[{"name":"id","type":"int32","nullable":false}`, `"records":[]`)
	shown, err = preview(t, desk, masked, "public", "log")
	if records := shown.Unwrapped.Records; err != nil || len(records) != 5 || !records[0].Clipped || len(*records[0].Cells[0]) > 210 {
		t.Errorf("a long table with no key gave %.500v, %v", shown, err)
	}
	shown, err = preview(t, desk, masked, "public", "gone")
	expect(t, shown, err, "table public.gone does not exist")

	masked.Destination = "kafka"
	mapping, err := newDesk(t, nowhere).Types(ctx, masked)
	expect(t, mapping, err, `"overridable":false`, `"target":"shop.public.users"`, `!"Users"`,
		`{"name":"id","source_type":"integer","type":"int32","default":"int32","key":true}`)

	if made := servers.Value[int](t, db, `SELECT (SELECT count(*) FROM pg_publication) +
		(SELECT count(*) FROM pg_replication_slots WHERE database = current_database())`); made != 0 {
		t.Errorf("%d slots and publications were made", made)
	}
}

func TestPreviewShowsNoReferencedSecret(t *testing.T) {
	t.Setenv("PREFIX", "private_prefix")
	_, values := newShop(t)
	desk := newDesk(t, with(nowhere, "config.providers", "env",
		"config.providers.env.class", "org.apache.kafka.common.config.provider.EnvVarConfigProvider"))
	hidden := draft.Draft{Config: with(values, "topic.prefix", "${env:PREFIX}"), Destination: "kafka"}
	shown, err := preview(t, desk, hidden, "public", "users")
	expect(t, shown, err, "!private_prefix", "${env:PREFIX}.public.users")
	mapping, err := desk.Types(t.Context(), hidden)
	expect(t, mapping, err, "!private_prefix", "${env:PREFIX}.public.users")
}

func TestMirrorGetsTheTypesThatWereShown(t *testing.T) {
	t.Parallel()
	db, values := newShop(t)
	replica := servers.SharedPostgres(t).NewDatabase(t)
	desk, ctx := newDesk(t, nil), t.Context()
	typed := func(types map[string]string) draft.Draft {
		users := choice("public", "users", "ssn")
		users.Types = types
		return draft.Draft{Config: with(values, "sink.url", replica.URL()), Destination: "mirror", Tables: []draft.Choice{users}}
	}
	const columns = `SELECT string_agg(format_type(atttypid, atttypmod), ', ' ORDER BY attnum) FROM pg_attribute
		WHERE attrelid = 'users'::regclass AND attnum > 0`

	types := map[string]string{"id": "INT8", "email": "varchar (40)"}
	mapping, err := desk.Types(ctx, typed(types))
	expect(t, mapping, err, `"overridable":true`, `"type":"bigint","default":"integer"`, `"type":"character varying(40)","default":"text"`,
		`"type":"numeric(7,2)","default":"numeric(7,2)"`)
	run(t, desk, typed(types))
	db.Exec(t, `ALTER TABLE users ADD COLUMN visits smallint; INSERT INTO users (id, email, visits) VALUES (9, 'bo', 3)`)
	types["visits"] = "numeric(9)"
	run(t, desk, typed(types))
	if got := servers.Value[string](t, replica, columns); got != "bigint, character varying(40), numeric(7,2), numeric(9,0)" {
		t.Errorf("the mirror has %s", got)
	}
	if got := servers.Value[string](t, replica, `SELECT concat_ws(' ', email, visits, to_regclass('"Users"')) FROM users WHERE id = 9`); got != "bo 3" {
		t.Errorf("the mirror holds %s", got)
	}
	findings, err := desk.Check(ctx, typed(types))
	expect(t, findings, err, `"problems":[]`)

	findings, err = desk.Check(ctx, typed(map[string]string{"id": "text not null", "email": "text", "due": "date", "typo": "text"}))
	expect(t, findings, err, `"property":"sink.column.type.public.users.id"`, "with no constraint", "can hold values of numeric(7,2)",
		"typo names no column", `ALTER COLUMN \"email\" TYPE text`)
	findings, err = desk.Check(ctx, typed(map[string]string{"id": "int); DROP TABLE users; --"}))
	expect(t, findings, err, "it must be a SQL type")
}

func TestEachDestinationHasItsOwnTypes(t *testing.T) {
	t.Parallel()
	_, values := newShop(t)
	file, maria := filepath.Join(t.TempDir(), "replica.db"), servers.SharedMariaDB(t).NewDatabase(t)
	for _, test := range []struct {
		destination, property, url, email string
		want                              []string
	}{
		{"mirror", "sink.url", "sqlite:" + file, "blob", []string{`"default":"TEXT"`, "cannot be BLOB", `"type":"INTEGER"`}},
		{"mirror", "sink.url", maria.URL(), "varchar", []string{"give it a length", `"type":"decimal(7,2)"`}},
		{"sql", "sink.connection.url", maria.URL(), "VARCHAR(40)", []string{`"type":"varchar(40)","default":"longtext"`}},
		{"clickhouse", "sink.connection.url", "clickhouse://localhost:1/cdc", "LowCardinality(String)", []string{
			`"type":"LowCardinality(String)","default":"String"`, `"type":"Nullable(Decimal(7, 2))"`, "`cdc`.`users`",
		}},
	} {
		users := choice("public", "users")
		users.Types = map[string]string{"email": test.email}
		mapping, err := newDesk(t, nil).Types(t.Context(),
			draft.Draft{Config: with(values, test.property, test.url), Destination: test.destination, Tables: []draft.Choice{users}})
		expect(t, mapping, err, test.want...)
	}
	if _, err := os.Stat(file); err == nil {
		t.Error("looking created the SQLite file")
	}
}

func TestMariaDBIsListedPreviewedAndCopiedUnderAwkwardNames(t *testing.T) {
	t.Parallel()
	db, replica := servers.SharedMariaDB(t).NewDatabase(t), servers.SharedMariaDB(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE `a,b (c)` (id int unsigned PRIMARY KEY, `x|y` text, x varchar(5)); INSERT INTO `a,b (c)` VALUES (7, 'private', 'shown');"+
		"CREATE TABLE log (line text); INSERT INTO log SELECT repeat('x', 9000) FROM seq_1_to_300; CREATE TABLE Log (id int)")
	desk, ctx := newDesk(t, nil), t.Context()
	odd := choice(db.Name, "a,b (c)", "x|y")
	odd.Types = map[string]string{"id": "bigint unsigned", "x": "char(9)"}
	chosen := draft.Draft{Config: with(db.Connector(), "sink.url", replica.URL()), Tables: []draft.Choice{odd}}

	findings, err := desk.Check(ctx, draft.Draft{Config: chosen.Config})
	expect(t, findings, err, `"problems":[]`)
	inventory, err := desk.Tables(ctx, chosen)
	expect(t, inventory, err, `"table":"a,b (c)"`, `{"name":"x","type":"varchar(5)","nullable":true}],"problems":[]`, "Log from another")
	shown, err := preview(t, desk, chosen, db.Name, odd.Table)
	expect(t, shown, err, `"cells":["7","shown"`, "!private")
	shown, err = preview(t, desk, chosen, db.Name, "log")
	if err != nil || len(shown.Envelopes.Records) != 5 {
		t.Errorf("a long table with no key gave %.500v, %v", shown, err)
	}

	chosen.Destination = "mirror"
	run(t, desk, chosen)
	findings, err = desk.Check(ctx, chosen)
	expect(t, findings, err, `"problems":[]`)
	expect(t, replica.Rows(t, "SELECT * FROM `a,b (c)`"), nil, `[["7","shown"]]`)
	expect(t, replica.Rows(t, "SHOW COLUMNS FROM `a,b (c)`"), nil, `bigint(20) unsigned`, `"char(9)"`)
}

func TestMongoDBListsItsCollectionsAndRefusesItsViews(t *testing.T) {
	t.Parallel()
	db := servers.SharedMongoDB(t).NewDatabase(t)
	db.Exec(t, `{"insert": "orders", "documents": [{"_id": 1, "total": 5}, {"_id": 2, "note": "gift"}]}`,
		`{"create": "recent", "viewOn": "orders", "pipeline": []}`)
	desk, whole := newDesk(t, nil), draft.Draft{Config: with(db.Connector())}
	findings, err := desk.Check(t.Context(), whole)
	expect(t, findings, err, `{"problems":[],"warnings":[]}`)
	inventory, err := desk.Tables(t.Context(), whole)
	expect(t, inventory, err, `"documents":true`, `"table":"orders","rows":2,"key":[],"columns":[],"problems":[]`, "which is a view")
	shown, err := preview(t, desk, whole, db.Name, "orders")
	expect(t, shown.Unwrapped, err, `"problems":[]`, "gift", `"name":"total"`)
	expect(t, shown.Envelopes, nil, `"problems":[]`, "gift", `"name":"after"`)
}

func TestCouchbaseListsAndPreviewsItsCollections(t *testing.T) {
	t.Parallel()
	cluster := dcp.New(t, dcp.Options{})
	cluster.CreateCollection("sales.orders")
	cluster.Set("sales.orders", "first", `{"note":"gift"}`)
	desk, whole := newDesk(t, nil), draft.Draft{Config: config.Values{
		"connector.class": "CouchbaseSource", "couchbase.seed.nodes": cluster.Address(), "couchbase.bucket": dcp.Bucket,
		"couchbase.username": dcp.User, "couchbase.password": dcp.Password,
	}}
	findings, err := desk.Check(t.Context(), whole)
	expect(t, findings, err, `{"problems":[],"warnings":[]}`)
	inventory, err := desk.Tables(t.Context(), whole)
	expect(t, inventory, err, `{"schema":"sales","table":"orders","rows":null`)
	shown, err := preview(t, desk, whole, "sales", "orders")
	expect(t, shown.Unwrapped, err, `"problems":[]`, "gift")
	expect(t, shown.Envelopes, nil, `"problems":[]`, `"topic":"shop.sales.orders"`)
}
