// Package rest is Kafka Connect's REST API. It lets callers in, and passes each call to the worker that it belongs to.
package rest

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/rowtide/rowtide/internal/connect"
	"github.com/rowtide/rowtide/internal/connect/logging"
	"github.com/rowtide/rowtide/internal/connector"
	"github.com/rowtide/rowtide/internal/console"
	"github.com/rowtide/rowtide/internal/draft"
	"github.com/rowtide/rowtide/internal/metrics"
)

// strangerPatience is how long the rest of a stranger's request is read, which lets the client see the reply.
const strangerPatience = time.Second

// Settings configure an API.
type Settings struct {
	// Version and Commit identify this build of Rowtide.
	Version, Commit string
	Logins          Logins
	// PeerTLS is for calling the workers that listen with https.
	PeerTLS *tls.Config
	// Exposed admits requests with no login for any host name, not only those of loopback.
	Exposed bool
	// EchoSecrets leaves the secrets in configs unmasked for admins.
	EchoSecrets bool
	// WithoutAdmin removes the calls under /admin.
	WithoutAdmin bool
	Loggers      *logging.Loggers
	// Defaults is what drafts, and the browsing of topics, inherit from the worker.
	Defaults *connector.Defaults
	// Conversions tells a migration of the worker's converters, and of those that wrote some topics.
	Conversions func(ctx context.Context, topics []string) (connector.Conversions, error)
	// Endings tells a migration whether some topics end within a change.
	Endings func(ctx context.Context, topics []string) (connector.Endings, error)
}

// API is the HTTP handler. Until Ready is called, it answers most calls with 503.
type API struct {
	Settings
	routes  *http.ServeMux
	delay   atomic.Pointer[error]
	backend atomic.Pointer[backend]
}

// backend holds the calls that need a worker.
type backend struct {
	Settings
	worker    *connect.Worker
	clusterID string
	peers     *http.Transport
	leases    *leases
	readers   *semaphore.Weighted
}

// New returns an API whose worker is still starting.
func New(settings Settings) *API {
	a := &API{Settings: settings, routes: http.NewServeMux()}
	a.Delayed(errors.New("reading the stored connectors"))

	a.route("/health", methods{"GET": a.health})
	a.routes.Handle("GET /metrics", metrics.Handler(settings.Version, settings.Commit, a.figures))
	a.route("/connector-plugins", methods{"GET": listPlugins})
	a.route("/connector-plugins/{plugin}/config", methods{"GET": describePlugin})
	if !settings.WithoutAdmin {
		a.route("/admin/loggers", methods{"GET": a.listLoggers})
		a.route("/admin/loggers/{logger}", methods{"GET": a.getLogger, "PUT": a.setLogger})
	}
	for pattern, calls := range backendRoutes {
		bound := methods{}
		for method, call := range calls {
			bound[method] = a.onceReady(call)
		}
		a.route(pattern, bound)
	}
	a.routes.HandleFunc("/", func(writer http.ResponseWriter, request *http.Request) {
		errorReply(plainFailure(http.StatusNotFound)).send(writer, request)
	})
	return a
}

// backendRoutes says where each call runs. One that says nothing runs here, since every worker knows all configs and states.
var backendRoutes = map[string]map[string]backendCall{
	"/{$}": {"GET": (*backend).identify},

	"/connector-plugins/{plugin}/config/validate": {"PUT": (*backend).validate},

	"/pipelines":               {"GET": (*backend).listPipelines},
	"/pipelines/{name}":        {"GET": (*backend).getPipeline},
	"/health/pipelines":        {"GET": (*backend).judgePipelines},
	"/health/pipelines/{name}": {"GET": (*backend).judgePipelines},
	measuresPath:               {"POST": (*backend).measure},

	"/slots": {"GET": (*backend).listSlots, "DELETE": atLeader((*backend).dropSlot)},

	"/topics":                 {"GET": (*backend).browseTopics},
	"/topics/{topic}":         {"GET": (*backend).describeTopic},
	"/topics/{topic}/records": {"GET": (*backend).streamRecords},

	"/drafts/forms":   {"GET": (*backend).describeForms},
	"/drafts/check":   {"POST": atDesk(draft.Desk.Check)},
	"/drafts/tables":  {"POST": atDesk(draft.Desk.Tables)},
	"/drafts/types":   {"POST": atDesk(draft.Desk.Types)},
	"/drafts/preview": {"POST": atDesk(draft.Desk.Preview)},
	"/drafts/config":  {"POST": atDesk(draft.Desk.Config)},

	"/converters": {"GET": (*backend).describeConversions},
	"/endings":    {"GET": (*backend).describeEndings},
	"/migrations/{name}": {
		"POST": atLeader((*backend).changeLease), "PUT": atLeader((*backend).changeLease), "DELETE": atLeader((*backend).changeLease),
	},

	"/connectors":        {"GET": (*backend).listConnectors, "POST": atLeader((*backend).createConnector)},
	"/connectors/{name}": {"GET": (*backend).getConnector, "DELETE": (*backend).deleteOrPurge},
	"/connectors/{name}/config": {
		"GET": (*backend).getConfig, "PUT": atLeader((*backend).putConfig), "PATCH": atLeader((*backend).patchConfig),
	},
	"/connectors/{name}/compare":              {"POST": atLeader((*backend).compareConfig)},
	"/connectors/{name}/status":               {"GET": (*backend).getStatus},
	"/connectors/{name}/pause":                {"PUT": atLeader((*backend).pause)},
	"/connectors/{name}/stop":                 {"PUT": atLeader((*backend).stop)},
	"/connectors/{name}/resume":               {"PUT": atLeader((*backend).resume)},
	"/connectors/{name}/restart":              {"POST": atLeader((*backend).restart)},
	"/connectors/{name}/tasks":                {"GET": (*backend).listTasks},
	"/connectors/{name}/tasks/{task}/status":  {"GET": (*backend).getTaskStatus},
	"/connectors/{name}/tasks/{task}/restart": {"POST": atLeader((*backend).restartTask)},
	"/connectors/{name}/topics":               {"GET": (*backend).listTopics},
	"/connectors/{name}/topics/reset":         {"PUT": atLeader((*backend).resetTopics)},
	"/connectors/{name}/snapshot/pause":       {"PUT": atOwner((*backend).pauseSnapshot)},
	"/connectors/{name}/snapshot/resume":      {"PUT": atOwner((*backend).resumeSnapshot)},
	"/connectors/{name}/slot":                 {"DELETE": atOwner((*backend).purge)},
	"/connectors/{name}/resync":               {"POST": atOwner((*backend).resync)},
	"/connectors/{name}/verify": {
		"GET": atOwner((*backend).getVerifications), "POST": atOwner((*backend).startVerification),
	},
	"/connectors/{name}/snapshot": {
		"GET": atOwner((*backend).getSnapshot), "POST": atOwner((*backend).requestSnapshot), "DELETE": atOwner((*backend).cancelSnapshot),
	},
	"/connectors/{name}/offsets": {
		"GET": atOwner((*backend).listOffsets), "PATCH": atOwner((*backend).alterOffsets), "DELETE": atOwner((*backend).resetOffsets),
	},
}

// Delayed says why the worker has not started yet.
func (a *API) Delayed(cause error) { a.delay.Store(&cause) }

// Ready hands over the worker, and the id of its Kafka cluster.
func (a *API) Ready(worker *connect.Worker, clusterID string) {
	a.backend.Store(&backend{a.Settings, worker, clusterID, newPeerTransport(a.PeerTLS), &leases{}, semaphore.NewWeighted(mostReaders)})
}

func (a *API) ServeHTTP(writer http.ResponseWriter, request *http.Request) {
	known, err := a.admit(request)
	if err != nil || known.role == anonymous { // A stranger must not be able to keep a connection busy.
		writer.Header().Set("Connection", "close")
		_ = http.NewResponseController(writer).SetReadDeadline(time.Now().Add(strangerPatience))
	}
	if err != nil {
		errorReply(err).send(writer, request)
		return
	}
	if console.Serve(writer, request) {
		return
	}
	// Connect ignores a trailing or doubled slash, where ServeMux would refuse or redirect. The escaped path keeps a
	// slash within a connector's name apart from those.
	request = request.Clone(withCaller(request.Context(), known))
	request.URL.RawPath = path.Clean("/" + request.URL.EscapedPath())
	request.URL.Path, _ = url.PathUnescape(request.URL.RawPath) // EscapedPath is well formed.
	a.routes.ServeHTTP(writer, request)
}

type (
	handler func(*http.Request) (reply, error)
	methods map[string]handler
)

// route picks the method itself, because ServeMux refuses one in plain text.
func (a *API) route(pattern string, handlers methods) {
	if get, found := handlers[http.MethodGet]; found {
		handlers[http.MethodHead] = get
	}
	allowed := strings.Join(slices.Sorted(maps.Keys(handlers)), ", ")
	a.routes.HandleFunc(pattern, func(writer http.ResponseWriter, request *http.Request) {
		handle, found := handlers[request.Method]
		if !found {
			writer.Header().Set("Allow", allowed)
			errorReply(plainFailure(http.StatusMethodNotAllowed)).send(writer, request)
			return
		}
		if !isRead(request) {
			handle = forAdmins(handle)
		}
		answer, err := handle(request)
		if err != nil {
			answer = errorReply(err)
		}
		answer.send(writer, request)
	})
}

func (a *API) onceReady(call backendCall) handler {
	return func(request *http.Request) (reply, error) {
		ready := a.backend.Load()
		if ready == nil {
			return reply{}, failure{http.StatusServiceUnavailable, a.starting()}
		}
		return call(ready, request)
	}
}

func (a *API) starting() string { return "Worker is still starting up: " + (*a.delay.Load()).Error() }
