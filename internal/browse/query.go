package browse

import (
	"fmt"
	"net/url"
	"strconv"
)

// MostLast bounds Query.Last, for which something is kept in memory about each record.
const MostLast = 1_000_000

// Query says which of a topic's records to read, and how to show them. The zero Query reads all that there are.
type Query struct {
	// Last, if set, starts with that many of the newest.
	Last *int
	// Follow goes on with those that are committed later.
	Follow bool
	// Unwrap makes each value the row of its event, and leaves out a tombstone that only repeats a delete.
	Unwrap bool
	// Bare leaves out all but the value.
	Bare bool
	// Cut, unless zero, is the most bytes of a string to show. It bounds objects and arrays too.
	Cut int
	// Rate, unless zero, is the most records a second to show while following. The reading skips ahead of any others.
	Rate int
}

func (q *Query) flags() map[string]*bool {
	return map[string]*bool{"follow": &q.Follow, "unwrap": &q.Unwrap, "bare": &q.Bare}
}

// Encode spells the query for a URL.
func (q Query) Encode() string {
	values := url.Values{"cut": {strconv.Itoa(q.Cut)}, "rate": {strconv.Itoa(q.Rate)}}
	if q.Last != nil {
		values.Set("last", strconv.Itoa(*q.Last))
	}
	for name, set := range q.flags() {
		values.Set(name, strconv.FormatBool(*set))
	}
	return values.Encode()
}

// ParseQuery refuses a name that it does not know, since a misspelt limit would have a whole topic read.
func ParseQuery(values url.Values) (Query, error) {
	var q Query
	if values.Has("last") {
		q.Last = new(int)
	}
	flags, numbers := q.flags(), map[string]*int{"last": q.Last, "cut": &q.Cut, "rate": &q.Rate}
	for name := range values {
		var err error
		switch text := values.Get(name); {
		case flags[name] != nil:
			if *flags[name], err = strconv.ParseBool(text); err != nil {
				return q, fmt.Errorf("%s must be true or false", name)
			}
		case numbers[name] != nil:
			if *numbers[name], err = strconv.Atoi(text); err != nil || *numbers[name] < 0 || *numbers[name] > MostLast {
				return q, fmt.Errorf("%s must be a whole number from 0 to %d", name, MostLast)
			}
		default:
			return q, fmt.Errorf("%.50q is none of last, follow, unwrap, bare, cut and rate", name)
		}
	}
	return q, nil
}
