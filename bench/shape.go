package main

import (
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
)

// A shape is what a dataset's rows are like, whatever its source.
type shape struct {
	// columns begin with the key, customer_id and status, which the audits read.
	columns []column
	// cost is about how many times longer Debezium takes over an event than with the usual table.
	cost int
}

const auditedColumns = 3

// A column gives the value of each row, by its id, as text that needs no escaping in SQL or COPY.
type column struct {
	name  string
	kind  kind
	value func(id int) string
}

// A kind is a type, for which each source has its own name. An array's text is JSON.
type kind int

const (
	bigintKind kind = iota
	intKind
	wordKind
	textKind
	moneyKind
	decimalKind
	doubleKind
	booleanKind
	timestampKind
	uuidKind
	jsonKind
	intArrayKind
	textArrayKind
)

// The numbers that make the shapes without columns of their own.
const (
	hotKeys        = 10
	eventsPerTable = 100
	manyPartitions = 50
)

var shapes = map[string]shape{
	"orders":     {columns: orders, cost: 1},
	"hot-keys":   {columns: orders, cost: 1},
	"partitions": {columns: orders, cost: 1},
	"ten-rows":   {columns: orders, cost: 1},
	"tables":     {columns: orders, cost: 4},
	"text-keys":  {columns: slices.Concat([]column{{"id", wordKind, textKey}}, orders[1:]), cost: 1},
	"wide":       {columns: widened(200-auditedColumns, orders[auditedColumns:]...), cost: 12},

	"large-values": {columns: widened(1, column{"body", textKind, largeValue}), cost: 200},
	"unicode":      {columns: widened(4, column{"remark", textKind, unicodeText}), cost: 2},
	"numerics":     {columns: widened(30, money, column{"rate", decimalKind, longDecimal}, weight), cost: 3},
	"arrays":       {columns: widened(6, column{"counts", intArrayKind, intArray}, column{"tags", textArrayKind, textArray}), cost: 4},
}

// orders is the usual table: ten columns of everyday types, and about 200 bytes a row.
var orders = []column{
	{"id", bigintKind, strconv.Itoa},
	{"customer_id", intKind, func(id int) string { return strconv.Itoa(customerOf(id)) }},
	{"status", wordKind, firstStatusOf},
	money,
	{"paid", booleanKind, func(id int) string { return strconv.Itoa(1 - id%2) }},
	{"placed_at", timestampKind, func(id int) string {
		return newYear.Add(time.Duration(id) * 1000123 * time.Microsecond).Format(timeLayout)
	}},
	{"token", uuidKind, func(id int) string { return uuid.UUID(hash(id, "")).String() }},
	{"note", textKind, func(id int) string { return fmt.Sprintf("note %x%x", hash(id, "a"), hash(id, "b")) }},
	{"attributes", jsonKind, func(id int) string { return fmt.Sprintf(`{"channel": "web", "items": %d}`, id%9) }},
	weight,
}

var (
	money   = column{"total", moneyKind, func(id int) string { return fmt.Sprintf("%d.%02d", id*31%100000/100, id*31%100) }}
	weight  = column{"weight", doubleKind, func(id int) string { return strconv.FormatFloat(float64(id%1000)/7, 'f', -1, 64) }}
	newYear = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
)

const timeLayout = "2006-01-02 15:04:05.000000"

func customerOf(id int) int { return id * 7919 % 100000 }

func firstStatusOf(id int) string { return [...]string{"placed", "paid", "shipped"}[id%3] }

// widened returns the three audited columns and so many more, which take turns to be like each model.
func widened(count int, models ...column) []column {
	columns := slices.Clone(orders[:auditedColumns])
	for i := range count {
		model := models[i%len(models)]
		value := func(id int) string { return model.value(id + i*104729) }
		columns = append(columns, column{fmt.Sprintf("%s_%d", model.name, i), model.kind, value})
	}
	return columns
}

func hash(id int, salt string) [md5.Size]byte { return md5.Sum([]byte(strconv.Itoa(id) + salt)) }

// textKey sorts at random, and ends with the id for the audit.
func textKey(id int) string { return fmt.Sprintf("order/%x/%d", hash(id, ""), id) }

func longDecimal(id int) string {
	return fmt.Sprintf("%d.%010d", id*2654435761, id*40503%10_000_000_000)
}

// noise is text that does not compress.
var noise = sync.OnceValue(func() string {
	random := make([]byte, 6<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random) // It never fails.
	return base64.StdEncoding.EncodeToString(random)
})

func largeValue(id int) string {
	const size = 100_000
	return noise()[id*size%(len(noise())-size):][:size]
}

var foreignWords = strings.Fields(`注文は発送されました 订单已发货 주문이 배송되었습니다 заказ отправлен تم الشحن ऑर्डर भेजा παραγγελία "Größe" 📦🚚 🎁 ñandú`)

func unicodeText(id int) string {
	var text strings.Builder
	for _, choice := range hash(id, "") {
		text.WriteString(foreignWords[int(choice)%len(foreignWords)] + " ")
	}
	return text.String()
}

func intArray(id int) string { return array(id, "%d") }

func textArray(id int) string { return array(id, `"tag %x"`) }

func array(id int, format string) string {
	elements := make([]string, 20)
	for i := range elements {
		elements[i] = fmt.Sprintf(format, customerOf(id+i*i))
	}
	return "[" + strings.Join(elements, ",") + "]"
}

func (s shape) key(id int) string { return s.columns[0].value(id) }

// keyList returns the keys of a span's rows, for SQL's IN.
func (s shape) keyList(rows span) string {
	var keys []string
	for id := range rows.ids() {
		keys = append(keys, s.key(id))
	}
	return "('" + strings.Join(keys, "','") + "')"
}
