// Package offsetfile reads the file in which a standalone Kafka Connect worker keeps its connectors' positions.
//
// The file is a java.util.HashMap<byte[], byte[]> in Java's object serialization format. Only that one shape is
// understood, so nothing here resembles a general deserializer.
package offsetfile

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
)

// Position is where one connector has got to in one source partition.
type Position struct {
	Connector         string
	Partition, Offset json.RawMessage
}

// The fixed parts of the stream, by the grammar in chapter 6 of the Java Object Serialization Specification.
const (
	mapHeader = "\xac\xed\x00\x05" + "sr\x00\x11java.util.HashMap\x05\x07\xda\xc1\xc3\x16\x60\xd1\x03" +
		"\x00\x02F\x00\x0aloadFactorI\x00\x09thresholdxp"
	// The two fields' values, the header of a block of data, and the number of buckets.
	mapSizingLength = 4 + 4 + 2 + 4
	mapEnd          = "x"

	null = "p"
	// The first array describes its class, and later ones refer to that description.
	firstArray = "ur\x00\x02[B\xac\xf3\x17\xf8\x06\x08\x54\xe0\x02\x00\x00xp"
	laterArray = "uq\x00\x7e\x00\x02"
)

var errDamaged = errors.New("it is cut short, or is not Kafka Connect's offsets file")

// Parse returns the positions in a file's content. An empty file has none.
func Parse(content []byte) ([]Position, error) {
	if len(content) == 0 {
		return nil, nil
	}
	in := stream{rest: content}
	if !in.skip(mapHeader) {
		return nil, errDamaged
	}
	in.take(mapSizingLength)
	var positions []Position
	for range in.length() {
		key, offset := in.array(), in.array()
		if in.damaged {
			return nil, errDamaged
		}
		if offset == nil {
			continue
		}
		position, err := parseEntry(key, offset)
		if err != nil {
			return nil, err
		}
		positions = append(positions, position)
	}
	if in.damaged || !in.skip(mapEnd) {
		return nil, errDamaged
	}
	return positions, nil
}

func parseEntry(key, offset []byte) (Position, error) {
	position := Position{Offset: unwrap(offset)}
	var parts []json.RawMessage
	if json.Unmarshal(unwrap(key), &parts) != nil || len(parts) != 2 ||
		json.Unmarshal(parts[0], &position.Connector) != nil || !json.Valid(position.Offset) {
		return Position{}, fmt.Errorf("the entry %q is not a connector's position in JSON", key)
	}
	position.Partition = parts[1]
	return position, nil
}

// unwrap removes the {"schema", "payload"} envelope that older workers wrote.
func unwrap(document []byte) json.RawMessage {
	var envelope struct{ Schema, Payload json.RawMessage }
	if json.Unmarshal(document, &envelope) == nil && envelope.Schema != nil && envelope.Payload != nil {
		return envelope.Payload
	}
	return document
}

// stream reads on after damage, returning nothing, so that its user checks once.
type stream struct {
	rest    []byte
	damaged bool
}

func (s *stream) skip(expected string) (found bool) {
	s.rest, found = bytes.CutPrefix(s.rest, []byte(expected))
	return found
}

func (s *stream) take(length uint32) []byte {
	if uint64(length) > uint64(len(s.rest)) {
		s.damaged = true
		return nil
	}
	taken := s.rest[:length]
	s.rest = s.rest[length:]
	return taken
}

func (s *stream) length() uint32 {
	if encoded := s.take(4); encoded != nil {
		return binary.BigEndian.Uint32(encoded)
	}
	return 0
}

func (s *stream) array() []byte {
	if s.skip(firstArray) || s.skip(laterArray) {
		return s.take(s.length())
	}
	if !s.skip(null) {
		s.damaged = true
	}
	return nil
}
