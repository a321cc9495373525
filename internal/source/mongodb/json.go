package mongodb

import (
	"encoding/json"
	"regexp"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/rowtide/rowtide/internal/config"
)

// looseJSON matches a string in either kind of quotes, or a name in none.
var looseJSON = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[$A-Za-z_][$\w]*\s*:`)

// parseJSON reads extended JSON. Like Java's driver, it also takes single quotes and bare names.
func parseJSON[T bson.Raw | []bson.Raw](text string) (T, error) {
	requoted := strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`)
	text = looseJSON.ReplaceAllStringFunc(text, func(found string) string {
		switch found[0] {
		case '"':
			return found
		case '\'':
			return `"` + requoted.Replace(found[1:len(found)-1]) + `"`
		default:
			return `"` + strings.TrimSpace(strings.TrimSuffix(found, ":")) + `":`
		}
	})
	var holder struct{ Value T }
	wrapped := []byte(`{"value":` + text + `}`)
	if !json.Valid([]byte(text)) || bson.UnmarshalExtJSON(wrapped, false, &holder) != nil {
		return nil, config.ErrInvalid
	}
	return holder.Value, nil
}
