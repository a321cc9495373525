// Package servers runs real PostgreSQL, Apache Kafka and Rowtide processes for
// tests and benchmarks.
//
// A server is installed on first use, listens on loopback, keeps its port and
// its data across restarts, and does not outlive the program that started it.
//
// Programs call [StartPostgres], [StartKafka] and [StartWorker], and Close what
// they get. Tests call [NewPostgres], [NewKafka] and [NewWorker] for a server of
// their own, or share one with the rest of their package:
//
//	func TestMain(m *testing.M) { servers.Main(m) }
//
//	func TestSomething(t *testing.T) {
//		db := servers.SharedPostgres(t).NewDatabase(t)
//		db.Exec(t, "CREATE TABLE orders (id int PRIMARY KEY)")
//		broker := servers.SharedKafka(t).Address()
//		...
//	}
package servers

// Host is the address on which every server listens.
const Host = "127.0.0.1"

// Environment variables that the package reads.
const (
	// CacheVariable names the folder for installed servers and their data.
	// When tests run as root, the user nobody must be able to reach it.
	CacheVariable = "ROWTIDE_TEST_CACHE"
	// BinaryVariable names a rowtide binary to run instead of building one.
	BinaryVariable = "ROWTIDE_TEST_BINARY"
)
