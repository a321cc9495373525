package row

import (
	"bytes"
	"encoding/base64"
	"strconv"

	"github.com/go-faster/jx"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/extjson"
	"github.com/rowtide/rowtide/internal/plan"
)

// defaultScope is the Couchbase scope whose collections go to a sink's default schema.
const defaultScope = "_default"

// couchbaseCode turns an event into an envelope's op. Only a direct change knows which kind of mutation it is.
func couchbaseCode(op change.Op) plan.Func {
	mutation, removal := change.String("c"), change.String("d")
	switch op {
	case change.Read:
		mutation = change.String("r")
	case change.Update:
		mutation = change.String("u")
	}
	return func(_ *plan.Env, event change.Value) change.Value {
		switch string(event.Bytes()) {
		case "mutation":
			return mutation
		case "deletion", "expiration":
			return removal
		}
		return event
	}
}

// couchbaseContent undoes what JSON with no schema makes of a document: base64 if it was bytes, and otherwise a value.
func couchbaseContent(content plan.Node) plan.Expr {
	if isNull(content) || content.Schema.Type == plan.Bytes || content.Schema.Name == plan.JSONName {
		return content.Expr
	}
	return plan.Call{Of: scalarText(content), Func: func(env *plan.Env, text change.Value) change.Value {
		if content.Schema.Type != plan.String {
			return text
		}
		if decoded, err := base64.StdEncoding.AppendDecode(env.Scratch, text.Bytes()); err == nil {
			return env.Keep(decoded)
		}
		quoted := jx.Writer{Buf: env.Scratch}
		quoted.ByteStr(text.Bytes())
		return env.Keep(quoted.Buf)
	}}
}

// scalarText spells a string, a boolean or a number that came with no schema.
func scalarText(scalar plan.Node) plan.Expr {
	switch scalar.Schema.Type {
	case plan.Boolean:
		return plan.Call{Of: scalar.Expr, Func: func(env *plan.Env, truth change.Value) change.Value {
			return env.Keep(strconv.AppendBool(env.Scratch, truth.Number != 0))
		}}
	case plan.Int64:
		return plan.Call{Of: scalar.Expr, Func: func(env *plan.Env, whole change.Value) change.Value {
			return env.Keep(strconv.AppendInt(env.Scratch, whole.Number, 10))
		}}
	case plan.Struct:
		parts := []plan.Expr{scalar.At("scale").Expr, scalar.At("value").Expr}
		return scalar.IfPresent(plan.Combine{Of: parts, Func: func(env *plan.Env, parts []change.Value) change.Value {
			return env.Keep(change.AppendDecimal(env.Scratch, change.NewValue(parts[0].Number, parts[1].Bytes())))
		}}, plan.Null)
	default:
		return scalar.Expr
	}
}

// recogniseRawJSON serves the two handlers whose values no converter has parsed. One wraps the document in metadata.
func (r *record) recogniseRawJSON() {
	code, mutation := couchbaseCode(change.Create), change.String("mutation")
	r.code = plan.Combine{Of: []plan.Expr{r.Key.Expr, r.Value.Expr}, Func: func(env *plan.Env, parts []change.Value) change.Value {
		key, value := parts[0].Bytes(), parts[1].Bytes()
		if event, _, wrapped := unwrapMetadata(value); wrapped {
			return code(env, change.Bytes(event))
		}
		// These are the marks of another connector's record that was read with the wrong converters.
		if bytes.HasPrefix(key, []byte(`{"`)) || bytes.HasPrefix(key, []byte("Struct{")) || !isJSON(value) {
			env.Fail(errNoFields)
		}
		return code(env, mutation)
	}}
	r.document = &documentParts{key: r.Key.Expr, content: plan.Call{Of: r.Value.Expr, Func: func(_ *plan.Env, value change.Value) change.Value {
		if _, content, wrapped := unwrapMetadata(value.Bytes()); wrapped {
			return content
		}
		return value
	}}}
}

func isJSON(text []byte) bool {
	_, err := extjson.ParsePlain(text)
	return err == nil
}

// unwrapMetadata reads a value of RawJsonWithMetadataSourceHandler.
func unwrapMetadata(text []byte) (event []byte, content change.Value, wrapped bool) {
	if !bytes.Contains(text, []byte(`"bySeqno"`)) {
		return nil, content, false
	}
	value, _ := extjson.ParsePlain(text) // What is not JSON has no members.
	marks := 0
	for members := value.Members(); members.Next(); {
		switch string(members.Name) {
		case "event":
			event = members.Value.Text()
		case "content":
			content = change.Bytes(members.Value.Raw)
		case "key", "cas", "bySeqno", "revSeqno":
			marks++
		}
	}
	return event, content, event != nil && marks == 4
}
