package column

import (
	"encoding/binary"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/plan"
)

// The types of well-known binary.
const (
	wkbPoint      = 1
	wkbLineString = 2
	wkbPolygon    = 3
	wkbCollection = 7
)

const pointSize = 2 * change.CoordinateSize

// spatial returns the form of a geometric kind. Some have an optional schema even in a column that cannot be null.
func spatial(kind change.Kind) form {
	switch kind {
	case change.Point:
		return point()
	case change.Line:
		return optional(record(plan.LineName, "Geometry (LINE)",
			coordinate("a", 0), coordinate("b", 1), coordinate("c", 2)))
	case change.Circle:
		return optional(record(plan.CircleName, "Geometry (CIRCLE)",
			part{"center", point()}, coordinate("radius", 2)))
	case change.Segment:
		return figure(lineString, constant(extensions("lseg")))
	case change.Box:
		return figure(rectangle, constant(extensions("box")))
	case change.Polygon:
		return figure(polygon, constant(extensions("polygon")))
	case change.Path:
		return path()
	case change.Geography:
		return record(plan.GeographyName, "Geography", part{"wkb", plain(plan.Bytes, bytesOf)}, reference(referenceOf))
	default:
		return geometry(bytesOf, referenceOf, none)
	}
}

// none is the conversion for a field that is always null.
func none(*plan.Env, change.Value) change.Value { return change.Value{} }

func point() form {
	wkb := func(env *plan.Env, value change.Value) change.Value {
		return env.Keep(append(appendHeader(env.Scratch, wkbPoint), value.Bytes()[:pointSize]...))
	}
	return record(plan.PointName, "Geometry (POINT)",
		coordinate("x", 0), coordinate("y", 1), part{"wkb", optional(plain(plan.Bytes, wkb))}, reference(referenceOf))
}

func coordinate(name string, index int) part {
	return part{name, plain(plan.Float64, func(_ *plan.Env, value change.Value) change.Value {
		return change.Float(value.Coordinate(index))
	})}
}

func reference(convert plan.Func) part { return part{"srid", optional(plain(plan.Int32, convert))} }

func referenceOf(_ *plan.Env, value change.Value) change.Value {
	if value.Number == 0 {
		return change.Value{}
	}
	return change.Int(value.Number)
}

func geometry(wkb, srid, extensions plan.Func) form {
	text := plan.Required(plan.String)
	shown := record(plan.GeometryName, "Geometry", part{"wkb", plain(plan.Bytes, wkb)}, reference(srid),
		part{"extensions", optional(dictionary(text, text, extensions))})
	shown.schema.Version = 2
	return optional(shown)
}

// figure shows one of PostgreSQL's own types as a geometry, whose extensions say which it was.
func figure(wkb, extensions plan.Func) form { return geometry(wkb, none, extensions) }

func extensions(name string, more ...string) change.Value {
	var list []byte
	for _, text := range append([]string{"type", name}, more...) {
		list = change.AppendItem(list, change.String(text))
	}
	return change.Bytes(list)
}

func path() form {
	byClosure := [2]change.Value{extensions("path", "closed", "false"), extensions("path", "closed", "true")}
	shown := figure(lineString, func(_ *plan.Env, value change.Value) change.Value { return byClosure[value.Number] })
	shown.zero = figure(lineString, constant(extensions("path"))).of(plan.Const(zero(change.Type{Kind: change.Path})))
	return shown
}

func lineString(env *plan.Env, value change.Value) change.Value {
	wkb := appendCount(appendHeader(env.Scratch, wkbLineString), len(value.Bytes())/pointSize)
	return env.Keep(append(wkb, value.Bytes()...))
}

func rectangle(env *plan.Env, value change.Value) change.Value {
	const x1, y1, x2, y2 = 0, 1, 2, 3
	wkb := appendRing(env.Scratch, 5)
	for _, index := range [...]int{x1, y1, x1, y2, x2, y2, x2, y1, x1, y1} {
		wkb = change.AppendCoordinate(wkb, value.Coordinate(index))
	}
	return env.Keep(wkb)
}

// polygon repeats the first corner if the last differs, because a ring must end where it starts.
func polygon(env *plan.Env, value change.Value) change.Value {
	corners := len(value.Bytes()) / pointSize
	last := 2 * (corners - 1)
	if value.Coordinate(0) == value.Coordinate(last) && value.Coordinate(1) == value.Coordinate(last+1) {
		return env.Keep(append(appendRing(env.Scratch, corners), value.Bytes()...))
	}
	return env.Keep(append(append(appendRing(env.Scratch, corners+1), value.Bytes()...), value.Bytes()[:pointSize]...))
}

// appendRing starts a polygon of one ring.
func appendRing(dst []byte, points int) []byte {
	return appendCount(appendCount(appendHeader(dst, wkbPolygon), 1), points)
}

func appendHeader(dst []byte, wkbType int) []byte {
	const littleEndian = 1
	return appendCount(append(dst, littleEndian), wkbType)
}

func appendCount(dst []byte, count int) []byte {
	return binary.LittleEndian.AppendUint32(dst, uint32(count))
}
