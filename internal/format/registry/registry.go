// Package registry is the client of a schema registry that speaks Confluent's API.
package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/rowtide/rowtide/internal/fault"
)

// The answers on which a caller may have more to say. Each needs an operator.
var (
	ErrNotFound     = errors.New("the schema registry does not have it")
	ErrIncompatible = errors.New("the schema registry finds it incompatible")
	ErrInvalid      = errors.New("the schema registry finds it invalid")
)

// Settings say how to reach a registry.
type Settings struct {
	// URLs are tried in order. One may hold a login.
	URLs []*url.URL
	// Login is a user's name and password, with a colon between.
	Login   string
	Token   string
	Headers map[string]string
	TLS     *tls.Config
	Proxy   *url.URL

	ConnectTimeout, ReadTimeout time.Duration
	// Normalize has the registry disregard differences of spelling when it registers or looks up a schema.
	Normalize bool
}

// Client is safe for concurrent use. An outage is a fault.Transient, which is for the caller to retry.
type Client struct {
	servers   []*sr.Client
	normalize bool

	mutex sync.Mutex
	// ids spares the registry a request for each kind of change to a table.
	ids map[question]int
}

type question struct{ subject, schema string }

// mostIDs bounds the memory of ids. A full one starts again.
const mostIDs = 1 << 13

// New returns a client. It makes no request.
func New(settings Settings) (*Client, error) {
	const idleTime = 30 * time.Second
	transport := &http.Transport{
		Proxy: http.ProxyURL(settings.Proxy), DialContext: (&net.Dialer{Timeout: settings.ConnectTimeout}).DialContext,
		TLSClientConfig: settings.TLS, IdleConnTimeout: idleTime,
	}
	web := &http.Client{Transport: transport, Timeout: settings.ConnectTimeout + settings.ReadTimeout}
	client := &Client{normalize: settings.Normalize, ids: map[question]int{}}
	for _, address := range settings.URLs {
		server, err := sr.NewClient(sr.URLs(address.String()), sr.HTTPClient(web), sr.UserAgent("rowtide"), sr.PreReq(settings.sign))
		if err != nil {
			return nil, err
		}
		client.servers = append(client.servers, server)
	}
	return client, nil
}

func (s Settings) sign(request *http.Request) error {
	for name, value := range s.Headers {
		request.Header.Set(name, value)
	}
	if user, password, given := strings.Cut(s.Login, ":"); given {
		request.SetBasicAuth(user, password)
	}
	if s.Token != "" {
		request.Header.Set("Authorization", "Bearer "+s.Token)
	}
	return nil
}

// Register returns a schema's id, and makes it a new version of the subject unless it is one already.
func (c *Client) Register(ctx context.Context, subject, schema string) (int, error) {
	return c.identify(ctx, question{subject, schema}, func(ctx context.Context, server *sr.Client) (int, error) {
		const unspecified = -1
		return server.RegisterSchema(ctx, subject, sr.Schema{Schema: schema}, unspecified, unspecified)
	})
}

// LookUp returns the id of a schema that is a version of the subject.
func (c *Client) LookUp(ctx context.Context, subject, schema string) (int, error) {
	return c.identify(ctx, question{subject, schema}, func(ctx context.Context, server *sr.Client) (int, error) {
		found, err := server.LookupSchema(ctx, subject, sr.Schema{Schema: schema})
		return found.ID, err
	})
}

func (c *Client) identify(ctx context.Context, about question, request request[int]) (int, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if id, known := c.ids[about]; known {
		return id, nil
	}
	if c.normalize {
		ctx = sr.WithParams(ctx, sr.Normalize)
	}
	id, err := ask(ctx, c, request)
	if err != nil {
		return 0, err
	}
	if len(c.ids) == mostIDs {
		clear(c.ids)
	}
	c.ids[about] = id
	return id, nil
}

// Schema is an Avro schema in a registry.
type Schema struct {
	ID int
	// Version is zero if the schema was fetched by its id.
	Version int
	// Texts ends with the schema's own. Before each text come those that it refers to.
	Texts []string
}

// Fetch returns the schema that has an id.
func (c *Client) Fetch(ctx context.Context, id int) (Schema, error) {
	found, err := ask(ctx, c, func(ctx context.Context, server *sr.Client) (sr.Schema, error) { return server.SchemaByID(ctx, id) })
	if err != nil {
		return Schema{}, err
	}
	texts, err := c.gather(ctx, found, map[sr.SchemaReference]bool{})
	return Schema{ID: id, Texts: texts}, err
}

// Latest returns the last version of a subject.
func (c *Client) Latest(ctx context.Context, subject string) (Schema, error) {
	const latest = -1
	found, err := c.version(ctx, subject, latest)
	if err != nil {
		return Schema{}, err
	}
	texts, err := c.gather(ctx, found.Schema, map[sr.SchemaReference]bool{})
	return Schema{ID: found.ID, Version: found.Version, Texts: texts}, err
}

func (c *Client) version(ctx context.Context, subject string, version int) (sr.SubjectSchema, error) {
	return ask(ctx, c, func(ctx context.Context, server *sr.Client) (sr.SubjectSchema, error) {
		return server.SchemaByVersion(ctx, subject, version)
	})
}

func (c *Client) gather(ctx context.Context, schema sr.Schema, seen map[sr.SchemaReference]bool) ([]string, error) {
	if schema.Type != sr.TypeAvro {
		return nil, fmt.Errorf("its type is %s, and only Avro is supported", schema.Type)
	}
	var texts []string
	for _, reference := range schema.References {
		if seen[reference] {
			continue
		}
		seen[reference] = true
		referred, err := c.version(ctx, reference.Subject, reference.Version)
		if err != nil {
			return nil, fmt.Errorf("it refers to version %d of subject %s: %w", reference.Version, reference.Subject, err)
		}
		earlier, err := c.gather(ctx, referred.Schema, seen)
		if err != nil {
			return nil, err
		}
		texts = append(texts, earlier...)
	}
	return append(texts, schema.Schema), nil
}

type request[T any] func(context.Context, *sr.Client) (T, error)

// ask tries each server until one answers.
func ask[T any](ctx context.Context, c *Client, request request[T]) (answer T, err error) {
	for _, server := range c.servers {
		answer, err = request(ctx, server)
		if ctx.Err() != nil {
			return answer, context.Cause(ctx)
		}
		if err = classify(err); fault.ClassOf(err) != fault.Transient {
			break
		}
	}
	return answer, err
}
