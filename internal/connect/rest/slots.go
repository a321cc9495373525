package rest

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/rowtide/rowtide/internal/retention"
)

// Slot is a replication slot, or a connector's place in a binlog or an oplog.
type Slot = retention.Slot

// Slots is the reply to GET /slots.
type Slots struct {
	Slots []Slot `json:"slots"`
}

// listSlots gives a peer only this worker's samples. The connectors of a worker that does not answer are listed as unknown.
func (b *backend) listSlots(request *http.Request) (reply, error) {
	if callerOf(request).peer {
		return ok(Slots{b.worker.Slots(request.Context())}), nil
	}
	peers := b.worker.Peers()
	samples := make([][]Slot, len(peers))
	var calls sync.WaitGroup
	for i, root := range peers {
		calls.Go(func() {
			var theirs Slots
			answer, _ := b.peer(root).relay(request, nil)
			if body, answered := answer.body.(json.RawMessage); answered && json.Unmarshal(body, &theirs) == nil {
				samples[i] = theirs.Slots
			}
		})
	}
	own := b.worker.Slots(request.Context())
	calls.Wait()
	return ok(Slots{b.worker.MergeSlots(append(slices.Concat(samples...), own...))}), nil
}

func (b *backend) dropSlot(request *http.Request) (reply, error) {
	server, name := request.URL.Query().Get("server"), request.URL.Query().Get("name")
	if server == "" || name == "" {
		return reply{}, failf(http.StatusBadRequest, "Give the slot's server and name as GET /slots spells them: /slots?server=HOST:PORT&name=NAME")
	}
	return noContent, b.worker.DropSlot(request.Context(), server, name)
}

func (b *backend) purge(request *http.Request) (reply, error) {
	return noContent, b.worker.Purge(request.Context(), request.PathValue("name"))
}

// deleteOrPurge deletes last, since the connector's config is the only way to what it keeps. Each step can be repeated, and
// runs on the worker that it belongs to.
func (b *backend) deleteOrPurge(request *http.Request) (reply, error) {
	deletion := atLeader((*backend).deleteConnector)
	purge := strings.ToLower(request.URL.Query().Get("purge"))
	if !request.URL.Query().Has("purge") || purge == "false" {
		return deletion(b, request)
	}
	if purge != "true" {
		return reply{}, failf(http.StatusBadRequest, "purge must be true or false. Nothing was changed.")
	}
	name := request.PathValue("name")
	if err := b.step(request, http.MethodPut, "/stop", atLeader((*backend).stop)); err != nil {
		return reply{}, err
	}
	if err := b.step(request, http.MethodDelete, "/slot", atOwner((*backend).purge)); err != nil {
		return reply{}, unfinished(err, "Connector "+name+" is stopped, but not deleted, because it could not be purged",
			"Repeat the request once that is mended, or delete it without a purge, which leaves the rest where it is.")
	}
	if err := b.step(request, http.MethodDelete, "", deletion); err != nil {
		return reply{}, unfinished(err, "Connector "+name+" is stopped and purged, but its deletion failed", "Repeat the request.")
	}
	return noContent, nil
}

// step makes another call, below the request's path, for the same caller. Another worker's refusal is an error too.
func (b *backend) step(request *http.Request, method, below string, call backendCall) error {
	next := request.Clone(request.Context())
	next.Method, next.Body = method, http.NoBody
	next.URL = &url.URL{Path: request.URL.Path + below, RawPath: request.URL.EscapedPath() + below}
	answer, err := call(b, next)
	if err != nil || answer.code < http.StatusMultipleChoices {
		return err
	}
	var refusal failure
	if body, answered := answer.body.(json.RawMessage); !answered || json.Unmarshal(body, &refusal) != nil || refusal.Code == 0 {
		return plainFailure(answer.code)
	}
	return refusal
}

func unfinished(cause error, outcome, remedy string) error {
	return failf(errorReply(cause).code, "%s: %s. %s", outcome, strings.TrimSuffix(cause.Error(), "."), remedy)
}
