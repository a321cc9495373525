package rest

import (
	"net/http"
	"slices"
	"time"

	"github.com/rowtide/rowtide/internal/verify"
)

// Verifications is the reply to GET /connectors/NAME/verify.
type Verifications struct {
	Running bool          `json:"running"`
	Counts  VerdictCounts `json:"counts"`
	Last    *Verification `json:"last"`
}

// VerdictCounts is how often each verdict has been reached since the worker started.
type VerdictCounts struct {
	Equal     int64 `json:"equal"`
	Different int64 `json:"different"`
	Unknown   int64 `json:"unknown"`
}

// Verification is one that has ended.
type Verification struct {
	Began   time.Time     `json:"began"`
	Ended   time.Time     `json:"ended"`
	Report  verify.Report `json:"report"`
	Failure string        `json:"failure,omitempty"`
}

func (b *backend) getVerifications(request *http.Request) (reply, error) {
	all, err := b.worker.Verifications(request.PathValue("name"))
	last := (*Verification)(all.Last)
	if last != nil && !isAdmin(request) {
		last = last.withoutRows()
	}
	return ok(Verifications{all.Running, VerdictCounts(all.Counts), last}), err
}

func (v Verification) withoutRows() *Verification {
	v.Report.Tables = slices.Clone(v.Report.Tables)
	for i := range v.Report.Tables {
		v.Report.Tables[i].Differences = nil
	}
	return &v
}

func (b *backend) startVerification(request *http.Request) (reply, error) {
	body, err := readOwnJSON[struct {
		Tables []string `json:"tables"`
		Repair bool     `json:"repair"`
	}](request)
	if err != nil {
		return reply{}, err
	}
	return accepted, b.worker.Verify(request.Context(), request.PathValue("name"), verify.Options{Tables: body.Tables, Repair: body.Repair})
}
