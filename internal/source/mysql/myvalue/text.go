package myvalue

import (
	"bytes"
	"cmp"
	"compress/flate"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/change"
	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
)

func decodeBytes(data []byte, _ *[]byte) (change.Value, error) { return change.Bytes(data), nil }

func (c *Column) decodeText(data []byte, scratch *[]byte) (change.Value, error) {
	if c.charset.isUTF8(data) {
		return change.Bytes(data), nil
	}
	text, exact := c.charset.Append((*scratch)[:0], data)
	if !exact && !c.tolerates("bytes that stand for no character") {
		return change.Value{}, fmt.Errorf("holds bytes that stand for no character of Unicode in %s; "+
			"set event.converting.failure.handling.mode=warn to send U+FFFD in their place", c.stored.Charset)
	}
	return keep(scratch, 0, text), nil
}

// tolerates reports whether the user lets a text that may not be exact pass.
func (c *Column) tolerates(what string) bool {
	if c.settings.OnFailure == "warn" {
		cmp.Or(c.settings.Log, slog.Default()).Warn("sending a text that has "+what, "column", c.Name)
	}
	return c.settings.OnFailure == "warn" || c.settings.OnFailure == "skip"
}

var errDoubtfulMember = errors.New("holds a member with a question mark, which the server also shows for a character " +
	"such as an emoji; set binlog_row_metadata=FULL on the server so that it logs the members from then on, and " +
	"event.converting.failure.handling.mode=warn to send this one as it is shown")

// doubtingMembers guards a decoder that has only the catalog's members, in which SHOW CREATE TABLE may have put a
// question mark for a character beyond U+FFFF.
func (c *Column) doubtingMembers(decode decoder) decoder {
	if catalog.CharacterSize(c.stored.Charset) < utf8.UTFMax || !strings.Contains(strings.Join(c.stored.Members, ""), "?") {
		return decode
	}
	return func(data []byte, scratch *[]byte) (change.Value, error) {
		value, err := decode(data, scratch)
		if bytes.ContainsRune(value.Bytes(), '?') && !c.tolerates("a question mark, which may stand for another character") {
			return change.Value{}, errDoubtfulMember
		}
		return value, err
	}
}

func enumDecoder(members []string) decoder {
	values := []change.Value{change.String("")} // What the server stores for a value that is no member.
	for _, member := range members {
		values = append(values, change.String(member))
	}
	return func(data []byte, _ *[]byte) (change.Value, error) {
		index := littleEndian(data)
		if index >= uint64(len(values)) {
			return change.Value{}, errMalformed
		}
		return values[index], nil
	}
}

func setDecoder(members []string) decoder {
	return func(data []byte, scratch *[]byte) (change.Value, error) {
		chosen, text := littleEndian(data), (*scratch)[:0]
		if bits.Len64(chosen) > len(members) {
			return change.Value{}, errMalformed
		}
		for ; chosen != 0; chosen &= chosen - 1 {
			if len(text) > 0 {
				text = append(text, ',')
			}
			text = append(text, members[bits.TrailingZeros64(chosen)]...)
		}
		return keep(scratch, 0, text), nil
	}
}

// fixedDecoder reads a type of fixed length, whose padding the log drops. A CHAR stays without, as in any result.
func (c *Column) fixedDecoder(size int) decoder {
	var spell func(dst, data []byte) []byte
	switch c.stored.DataType {
	case "char":
		return c.decodeText
	case "uuid":
		spell = appendUUID
	case "inet4":
		spell = appendIPv4
	case "inet6":
		spell = appendIPv6
	}
	return func(data []byte, scratch *[]byte) (change.Value, error) {
		if len(data) > size {
			return change.Value{}, errMalformed
		}
		padded := append(append((*scratch)[:0], data...), make([]byte, size-len(data))...)
		if spell == nil {
			return keep(scratch, 0, padded), nil
		}
		*scratch = spell(padded, padded)
		return change.Bytes((*scratch)[size:]), nil
	}
}

func appendUUID(dst, data []byte) []byte {
	for _, size := range [...]int{4, 2, 2, 2} {
		dst, data = append(hex.AppendEncode(dst, data[:size]), '-'), data[size:]
	}
	return hex.AppendEncode(dst, data)
}

func appendIPv4(dst, data []byte) []byte { return netip.AddrFrom4([4]byte(data)).AppendTo(dst) }

// appendIPv6 spells an address as MariaDB does. Unlike package netip, that shortens even one group of zeros, and
// ends in dotted form after six.
func appendIPv6(dst, data []byte) []byte {
	const groups = 8
	group := func(index int) uint64 { return bigEndian(data[2*index : 2*index+2]) }
	gap, longest := -1, 0
	for index, run := 0, 0; index < groups; index++ {
		if run++; group(index) != 0 {
			run = 0
		} else if run > longest {
			gap, longest = index+1-run, run
		}
	}
	switch {
	case gap == 0 && longest == 6:
		return appendIPv4(append(dst, "::"...), data[12:])
	case gap == 0 && longest == 5 && group(5) == 0xffff:
		return appendIPv4(append(dst, "::ffff:"...), data[12:])
	}
	for index := 0; index < groups; index++ {
		if index == gap {
			dst, index = append(dst, "::"...), index+longest-1
			continue
		}
		if index > 0 && index != gap+longest {
			dst = append(dst, ':')
		}
		dst = strconv.AppendUint(dst, group(index), 16)
	}
	return dst
}

// inflating undoes MariaDB's compression of a column. A value that is not empty starts with a zero if it is stored
// as it is, and otherwise with flags and its length.
func inflating(decode decoder) decoder {
	const zlibMethod, noWrapper, lengthSize, wrapperSize = 0x80, 0x08, 0x07, 2
	var source bytes.Reader
	var inflated bytes.Buffer
	inflater := flate.NewReader(&source)
	return func(data []byte, scratch *[]byte) (change.Value, error) {
		if len(data) == 0 || data[0] == 0 {
			return decode(data[min(len(data), 1):], scratch)
		}
		lengthEnd := 1 + int(data[0]&lengthSize)
		start := lengthEnd
		if data[0]&noWrapper == 0 {
			start += wrapperSize
		}
		if data[0]&0xf0 != zlibMethod || len(data) < start {
			return change.Value{}, errMalformed
		}
		length := int64(bigEndian(data[1:lengthEnd]))
		source.Reset(data[start:])
		inflated.Reset()
		_ = inflater.(flate.Resetter).Reset(&source, nil) // It has no way to fail.
		if count, err := inflated.ReadFrom(io.LimitReader(inflater, length+1)); err != nil || count != length {
			return change.Value{}, errMalformed
		}
		return decode(inflated.Bytes(), scratch)
	}
}
