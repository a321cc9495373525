package server

import (
	"context"
	"database/sql/driver"
	"fmt"
	"strconv"
)

func (c *postgresConn) Stream(ctx context.Context, query string, arguments []driver.Value, each func([][]byte) error) error {
	if err := c.Wait(ctx); err != nil {
		return err
	}
	values, formats := encode(arguments)
	result := c.wire.ExecParams(ctx, query, values, nil, formats, nil)
	var failure error
	for failure == nil && result.NextRow() {
		failure = each(result.Values())
	}
	if _, err := result.Close(); failure == nil {
		return c.classify(err)
	}
	return failure
}

func (s *session) Stream(ctx context.Context, query string, arguments []driver.Value, each func([][]byte) error) error {
	rows, err := s.conn.QueryContext(ctx, query, variadic(arguments)...)
	if err != nil {
		return s.classify(err)
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return s.classify(err)
	}
	row, into := make([][]byte, len(names)), make([]any, len(names))
	for i := range into {
		into[i] = &scanner{into: &row[i], text: []byte{}}
	}
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return s.classify(err)
		}
		if err := each(row); err != nil {
			return err
		}
	}
	return s.classify(rows.Err())
}

// scanner spells one column's values. Unlike sql.RawBytes, it never takes an empty value for NULL.
type scanner struct {
	into *[]byte
	text []byte
}

func (s *scanner) Scan(value any) error {
	switch value := value.(type) {
	case nil:
		*s.into = nil
		return nil
	case []byte:
		s.text = append(s.text[:0], value...)
	case string:
		s.text = append(s.text[:0], value...)
	case int64:
		s.text = strconv.AppendInt(s.text[:0], value, 10)
	case uint64:
		s.text = strconv.AppendUint(s.text[:0], value, 10)
	case float64:
		s.text = strconv.AppendFloat(s.text[:0], value, 'f', -1, 64)
	default:
		return fmt.Errorf("the driver gave a value of type %T", value)
	}
	*s.into = s.text
	return nil
}
