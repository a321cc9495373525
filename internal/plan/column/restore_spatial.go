package column

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// figures holds PostgreSQL's own types, which an event shows as geometries.
var figures = map[string]change.Kind{
	"LSEG": change.Segment, "BOX": change.Box, "PATH": change.Path, "POLYGON": change.Polygon,
}

func restoreSpatial(schema *plan.Schema, declared change.Declaration) (restoration, bool) {
	switch schema.Name {
	case plan.PointName:
		return restores(plan.Struct, change.Point, unpacking(schema, pointOf)), true
	case plan.LineName:
		return restores(plan.Struct, change.Line, unpacking(schema, lineOf)), true
	case plan.CircleName:
		return restores(plan.Struct, change.Circle, restoreCircle(schema)), true
	case plan.GeographyName:
		return restores(plan.Struct, change.Geography, unpacking(schema, geometryOf)), true
	case plan.GeometryName:
		// MySQL has a POLYGON too, which is a true geometry. It declares no length.
		if kind, found := figures[strings.ToUpper(declared.Name)]; found && (kind != change.Polygon || declared.Length >= 0) {
			return restores(plan.Struct, kind, unpacking(schema, figureOf(kind))), true
		}
		return restores(plan.Struct, change.Geometry, unpacking(schema, geometryOf)), true
	default:
		return restoration{}, false
	}
}

func appendCoordinates(dst []byte, fields *unpacked, names ...string) []byte {
	for _, name := range names {
		dst = change.AppendCoordinate(dst, fields.need(name, plan.Float64).Float())
	}
	return dst
}

func pointOf(env *plan.Env, fields *unpacked) (change.Value, error) {
	value := env.Keep(appendCoordinates(env.Scratch, fields, "x", "y"))
	value.Number = fields.get("srid", plan.Int32).Number
	return value, nil
}

func lineOf(env *plan.Env, fields *unpacked) (change.Value, error) {
	return env.Keep(appendCoordinates(env.Scratch, fields, "a", "b", "c")), nil
}

func restoreCircle(schema *plan.Schema) conversion {
	centerSchema := &plan.Schema{}
	if field, found := (plan.Node{Schema: schema}).Field("center"); found {
		centerSchema = field.Schema
	}
	centerOf := unpacking(centerSchema, pointOf)
	return unpacking(schema, func(env *plan.Env, fields *unpacked) (change.Value, error) {
		packed := fields.need("center", plan.Struct)
		if packed.State != change.Present {
			return packed, errMalformed
		}
		center, err := centerOf(env, packed)
		return env.Keep(appendCoordinates(append(env.Scratch, center.Bytes()...), fields, "radius")), err
	})
}

// geometryOf knows that PostGIS's binary holds the spatial reference id, and MySQL's does not.
func geometryOf(env *plan.Env, fields *unpacked) (change.Value, error) {
	reference, wkb := fields.get("srid", plan.Int32).Number, fields.need("wkb", plan.Bytes).Bytes()
	return change.NewValue(reference, env.Keep(change.AppendExtended(env.Scratch, wkb, reference)).Bytes()), nil
}

func figureOf(kind change.Kind) func(*plan.Env, *unpacked) (change.Value, error) {
	header := appendHeader(nil, wkbLineString)
	if kind == change.Box || kind == change.Polygon {
		header = appendCount(appendHeader(nil, wkbPolygon), 1)
	}
	closed := change.List(change.String("closed"), change.String("true")).Bytes()
	return func(env *plan.Env, fields *unpacked) (change.Value, error) {
		points := pointsAfter(header, fields.need("wkb", plan.Bytes).Bytes())
		switch count := len(points) / pointSize; {
		case kind == change.Segment && count == 2:
			return change.Bytes(points), nil
		case kind == change.Box && count == 5:
			return env.Keep(append(append(env.Scratch, points[:pointSize]...), points[2*pointSize:3*pointSize]...)), nil
		case kind == change.Path && count > 0:
			return change.NewValue(change.Bool(bytes.Contains(fields.get("extensions", plan.Map).Bytes(), closed)).Number, points), nil
		case kind == change.Polygon && count > 1 && slices.Equal(points[:pointSize], points[len(points)-pointSize:]):
			return change.Bytes(points[:len(points)-pointSize]), nil
		case kind == change.Polygon && count > 0:
			return change.Bytes(points), nil
		default:
			return change.Value{}, errMalformed
		}
	}
}

// pointsAfter returns the coordinates of well-known binary that is a header, a count and as many points, or else nil.
func pointsAfter(header, wkb []byte) []byte {
	const countSize = 4
	rest, found := bytes.CutPrefix(wkb, header)
	if !found || len(rest) < countSize || int(binary.LittleEndian.Uint32(rest))*pointSize != len(rest)-countSize {
		return nil
	}
	return rest[countSize:]
}
