//go:build integration

package conformance

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Fields whose recorded values are literal, because clients branch on them.
// Elsewhere a recorded string is the name of a type.
var literalFields = []string{"state", "error_code", "error_count", "task", "connector"}

// conforms checks decoded JSON against a recorded shape. An object may have more
// fields than the recorded one. A list is judged by its first item.
func conforms(value, shape any, path string) error {
	switch shape := shape.(type) {
	case map[string]any:
		object, ok := value.(map[string]any)
		if !ok {
			return fmt.Errorf("%s is %s, want an object", path, typeName(value))
		}
		for _, name := range slices.Sorted(maps.Keys(shape)) {
			field, present := object[name]
			if !present {
				return fmt.Errorf("%s lacks %q", path, name)
			}
			if err := conforms(field, shape[name], path+"."+name); err != nil {
				return err
			}
		}
		return nil
	case []any:
		list, ok := value.([]any)
		if !ok || min(len(list), 1) != len(shape) {
			return fmt.Errorf("%s is %v, want a list like %v", path, value, shape)
		}
		if len(list) == 0 {
			return nil
		}
		return conforms(list[0], shape[0], path+"[0]")
	}
	if !slices.Contains(literalFields, path[strings.LastIndex(path, ".")+1:]) {
		value = typeName(value)
	}
	if shape != "any" && value != shape {
		return fmt.Errorf("%s is %v, want %v", path, value, shape)
	}
	return nil
}

// typeName spells a decoded value's type as the recording does.
func typeName(value any) string {
	switch value := value.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case string:
		return "str"
	case json.Number:
		if strings.ContainsAny(value.String(), ".eE") {
			return "float"
		}
		return "int"
	case []any:
		return "list"
	default:
		return "object"
	}
}
