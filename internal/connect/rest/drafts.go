package rest

import (
	"context"
	"net/http"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/draft"
)

func (b *backend) desk() draft.Desk {
	desk := draft.Desk{Worker: b.Defaults, Stored: map[string]config.Values{}}
	for _, name := range b.worker.Names() {
		if info, err := b.worker.Info(name); err == nil { // Or else it has just been deleted.
			desk.Stored[name] = info.Config
		}
	}
	return desk
}

func (b *backend) describeForms(*http.Request) (reply, error) {
	return ok(draft.AllForms(b.Defaults.HasKafka())), nil
}

// atDesk makes a call of one of the desk's methods.
func atDesk[Body, Answer any](answer func(draft.Desk, context.Context, Body) (Answer, error)) backendCall {
	return func(b *backend, request *http.Request) (reply, error) {
		body, err := readOwnJSON[Body](request)
		if err != nil {
			return reply{}, err
		}
		answered, err := answer(b.desk(), request.Context(), body)
		if err != nil {
			return reply{}, unusableBody(err.Error())
		}
		return ok(answered), nil
	}
}
