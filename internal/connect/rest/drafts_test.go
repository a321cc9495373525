package rest_test

import (
	"testing"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/connect/rest"
	"github.com/rowtide/rowtide/internal/connector"
)

func TestDraftsKnowTheStoredConnectorsAndAreForAdmins(t *testing.T) {
	defaults, _ := connector.NewDefaults(nil)
	withLogins(t, rest.Settings{Defaults: defaults}, func(c *client) {
		c.expect("POST /drafts/check", `{"config": `+configOf("shop")+`}`, 200, "a connector is named shop already")
		c.expect("POST /drafts/config", `{"config": `+configOf("shop", "database.password", config.Mask)+`}`, 200, `"derived":{}`)
		c.expect("POST /drafts/config", `{"config": `+configOf("stock", "database.password", config.Mask)+`}`, 400, "no value is stored")
		c.expect("POST /drafts/tables", `{"config": `+configOf("stock")+`, "table": "users"}`, 400, `unknown field \"table\"`)
		c.expect("POST /drafts/types", "", 400, "connector.class")
		c.login = viewerToken
		c.expect("GET /drafts/forms", "", 200, `"id":"postgresql"`)
		c.expect("POST /drafts/preview", "{}", 403, "")
	})
}
