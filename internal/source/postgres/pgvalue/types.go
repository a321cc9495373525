package pgvalue

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/rowtide/rowtide/internal/change"
)

// Types resolves the types of one database. It is safe for concurrent use.
type Types struct {
	settings Settings

	mutex      sync.Mutex
	catalog    catalog
	moneyScale *int
}

// NewTypes returns a resolver, which looks up what is not built in through conn.
func NewTypes(conn *pgx.Conn, settings Settings) *Types {
	return &Types{
		settings: settings,
		catalog:  catalog{conn: conn, builtIn: pgtype.NewMap(), entries: map[uint32]*entry{}},
	}
}

// Forget has types looked up again, because one may have changed.
func (t *Types) Forget() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, known := range t.catalog.entries {
		known.stale = true
	}
}

// Column describes an attribute and says how to decode it. The decoder is nil for a column that is left out.
func (t *Types) Column(ctx context.Context, attribute Attribute) (change.Column, Decoder, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	declared, err := t.catalog.find(ctx, attribute.TypeOID)
	if err != nil {
		return change.Column{}, nil, fmt.Errorf("column %s: %w", attribute.Name, err)
	}
	mapped, err := t.resolve(ctx, declared, attribute.Modifier)
	if err != nil {
		return change.Column{}, nil, fmt.Errorf("column %s: %w", attribute.Name, err)
	}
	column := change.Column{
		Name:     attribute.Name,
		Type:     mapped.Type,
		Nullable: !attribute.NotNull && !declared.notNull,
		Default:  readDefault(attribute.Default, declared, mapped),
		Declared: declare(declared.name, attribute.Default, mapped.declared),
	}
	if mapped.unknown && t.settings.DropUnknown {
		return column, nil, nil
	}
	return column, mapped.decode, nil
}

func (t *Types) resolve(ctx context.Context, declared *entry, modifier int32) (mapping, error) {
	root, modifier, err := t.catalog.root(ctx, declared, modifier)
	switch {
	case err != nil:
		return mapping{}, err
	case root.element != 0:
		return t.resolveArray(ctx, root, modifier)
	case root.class == enumType:
		enum := verbatim(change.Enum)
		enum.Labels = root.labels
		return enum, nil
	case root.class == compositeType:
		return opaque(), nil
	case root.name == "money":
		return t.resolveMoney(ctx)
	default:
		return scalar(root.name, modifier), nil
	}
}

// unknownInArrays lists the types that Debezium maps, but whose arrays it does not.
var unknownInArrays = []string{"interval", "money", "name", "point", "varbit", "xml"}

func (t *Types) resolveArray(ctx context.Context, array *entry, modifier int32) (mapping, error) {
	declared, err := t.catalog.find(ctx, array.element)
	if err != nil {
		return mapping{}, err
	}
	element, err := t.resolve(ctx, declared, modifier)
	if err != nil {
		return mapping{}, err
	}
	// Debezium looks through a column's domain, but not through an element's.
	if declared.class == domainType && element.Kind != change.Enum {
		element = opaque()
	}
	if element.Kind == change.Vector || element.Kind == change.SparseVector {
		element.declared.Length = math.MaxInt32 // Only a column of vectors states their dimensions.
	}
	return mapping{
		Type:     change.Type{Kind: change.Array, Element: &element.Type},
		decode:   arrayDecoder(element.decode, array.delimiter),
		declared: element.declared,
		unknown:  element.unknown || slices.Contains(unknownInArrays, declared.name),
	}, nil
}
