package rest

import "net/http"

// Comparison is the reply to POST /connectors/NAME/compare: what a PUT of the same config would do.
type Comparison struct {
	Exists bool `json:"exists"`
	// Changed names the properties that would be added, altered or removed.
	Changed  []string `json:"changed"`
	Warnings []string `json:"warnings"`
}

func (b *backend) compareConfig(request *http.Request) (reply, error) {
	document, err := readConfig(request)
	if err != nil {
		return reply{}, err
	}
	found, err := b.worker.Compare(request.Context(), request.PathValue("name"), document.Values)
	return ok(Comparison{found.Exists, list(found.Changed), list(found.Warnings)}), err
}
