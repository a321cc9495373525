package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/fault"
	"github.com/rowtide/rowtide/internal/source/mysql"
	"github.com/rowtide/rowtide/internal/source/mysql/history"
)

// mysqlClass moves a connector for MySQL or MariaDB, whose position is of use only with the structure that its tables had there.
type mysqlClass struct{}

func (mysqlClass) configure(ctx context.Context, m *Move) error {
	if m.From.Rowtide == m.To.Rowtide {
		return nil
	}
	m.pinFailures()
	if m.From.Rowtide {
		if err := suitDebezium(m); err != nil {
			return err
		}
	}
	if !keepsHistoryInKafka(m) && m.To.Rowtide {
		m.note("cannot read its schema history, which is not in Kafka, so it takes today's structure; run no DDL on its tables during the move")
		return nil
	}
	if !keepsHistoryInKafka(m) {
		return fault.Operator.Errorf("its schema history can be written only to Kafka; remove %s from its config", historyClass)
	}
	_, err := readHistory(ctx, m) // Kafka may be out of reach, which must show before anything stops.
	return err
}

// suitDebezium adds what Debezium requires and Rowtide does without.
func suitDebezium(m *Move) error {
	if strings.Contains(m.Target["database.hostname"], ",") {
		return fault.Operator.Errorf("database.hostname lists several servers, and Debezium takes one; name the primary alone")
	}
	if database := m.Target[mysql.DatabaseProperty]; database != "" {
		if m.Target["database.include.list"]+m.Target["database.exclude.list"] != "" {
			return fault.Operator.Errorf("%s is not a property of Debezium; put that database in database.include.list instead", mysql.DatabaseProperty)
		}
		m.set("database.include.list", regexp.QuoteMeta(database))
	}
	if m.Target["database.server.id"] == "" {
		m.set("database.server.id", strconv.Itoa(1<<30+rand.N(1<<30)))
	}
	if !keepsHistoryInKafka(m) {
		return nil
	}
	if m.Target[historyTopic] == "" {
		m.set(historyTopic, "schemahistory."+m.Target["topic.prefix"])
	}
	if m.Target[historyServers] != "" {
		return nil
	}
	if m.operator.Kafka[bootstrapServers] == "" {
		return fault.Operator.Errorf("its schema history needs a topic; give --bootstrap-server, or set %s", historyServers)
	}
	m.set(historyServers, m.operator.Kafka[bootstrapServers])
	for property, value := range m.operator.Kafka {
		if kind, _, _ := strings.Cut(property, "."); kind == "security" || kind == "sasl" || kind == "ssl" {
			m.Target[historyClass+".consumer."+property], m.Target[historyClass+".producer."+property] = value, value
			m.note("logs in to the schema history topic as --kafka-config says")
		}
	}
	return nil
}

func (mysqlClass) position(ctx context.Context, m *Move, offsets []Offset) ([]Offset, error) {
	if m.From.Rowtide == m.To.Rowtide {
		return offsets, nil
	}
	if !keepsHistoryInKafka(m) {
		if m.To.Rowtide {
			return offsets, nil
		}
		m.note("has not brought its schema history up to date, which is not in Kafka; if DDL has run, use snapshot.mode=recovery")
		return offsets, nil
	}
	past, err := readHistory(ctx, m)
	if err != nil {
		return nil, err
	}
	converted := make([]Offset, len(offsets))
	for i, offset := range offsets {
		if converted[i], err = convertOffset(ctx, m, offset, past); err != nil {
			return nil, err
		}
	}
	return converted, nil
}

func (mysqlClass) stepBack(offset Offset) bool {
	rows, _ := strconv.Atoi(offset.text("row"))
	if rows > 0 {
		offset.Members["row"] = encode(rows - 1)
	}
	return rows > 0
}

func convertOffset(ctx context.Context, m *Move, offset Offset, past *history.Log) (Offset, error) {
	var partition struct{ Server string }
	if json.Unmarshal(offset.Partition, &partition) != nil || partition.Server != strings.TrimSpace(m.Source["topic.prefix"]) {
		return offset, nil // It is left from an earlier prefix.
	}
	stored, converted := offset.checkpoint(), Offset{Partition: offset.Partition}
	var additions [][]byte
	var err error
	if m.To.Rowtide {
		interval, _ := strconv.Atoi(strings.TrimSpace(m.Source["heartbeat.interval.ms"]))
		// An offset that was stepped back to an event's first row looks like a heartbeat's.
		stored, converted.Attachment, err = mysql.FromDebezium(stored, past, interval > 0 && !m.cut)
	} else {
		stored, additions, err = mysql.ToDebezium(stored, offset.Attachment, past)
	}
	if fault.ClassOf(err) == fault.Transient {
		return offset, fmt.Errorf("%w: %w", errUnsettled, err)
	}
	if err != nil {
		return offset, err
	}
	return converted, errors.Join(appendHistory(ctx, m, additions), json.Unmarshal(stored, &converted.Members))
}

// shadowStart implements shadowStarter.
func (mysqlClass) shadowStart(ctx context.Context, m *Move) (change.Checkpoint, error) {
	if !keepsHistoryInKafka(m) {
		return nil, nil
	}
	past, err := readHistory(ctx, m)
	if err != nil {
		return nil, err
	}
	return mysql.BesideDebezium(past), nil
}
