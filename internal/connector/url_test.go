package connector

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/rowtide/rowtide/internal/config"
	"github.com/rowtide/rowtide/internal/sink/sql/server"
)

func TestLoginAfterTheWrongNumberOfSlashesIsNotTakenForADatabase(t *testing.T) {
	for _, address := range []string{"postgres:/app:hunter2@db/shop", "mysql:///app:hunter2@db/shop"} {
		if values, err := valuesOfURL(withLoginFromEnvironment(address)); !errors.Is(err, config.ErrMalformedURL) {
			t.Errorf("the source %s gave %v and %v", address, values, err)
		}
		if sink, _, err := server.Parse("jdbc:"+address, server.Login{User: "app"}); strings.Contains(fmt.Sprint(sink, err), "hunter2") {
			t.Errorf("the sink %s gave %v and %v", address, sink, err)
		}
	}
}
