package catalog

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
)

const binaryCharset = "binary"

// wideCharsets holds the greatest size of a character, where that is more than a byte.
var wideCharsets = map[string]int{
	"big5": 2, "cp932": 2, "euckr": 2, "gb2312": 2, "gbk": 2, "sjis": 2, "ucs2": 2,
	"eucjpms": 3, "ujis": 3, "utf8mb3": 3,
	"gb18030": 4, "utf16": 4, "utf16le": 4, "utf32": 4, "utf8mb4": 4,
}

// CharacterSize returns the bytes that the server sets aside for each character.
func CharacterSize(charset string) int { return cmp.Or(wideCharsets[charset], 1) }

// sameBytes reports whether a text is sure to have the same bytes in two character sets.
func sameBytes(text, one, other string) bool {
	if one == other || strings.HasPrefix(one, "utf8") && strings.HasPrefix(other, "utf8") {
		return true
	}
	unlikeASCII := []string{"ucs2", "utf16", "utf16le", "utf32"}
	return !slices.Contains(unlikeASCII, one) && !slices.Contains(unlikeASCII, other) && utf8.RuneCountInString(text) == len(text)
}

// textClause reads CHARACTER SET or COLLATE, if either comes next.
func (p *parser) textClause(text *Text) bool {
	target := &text.Collation
	if p.accept("CHARACTER SET", "CHAR SET", "CHARSET") {
		target = &text.Charset
	} else if !p.accept("COLLATE") {
		return false
	}
	p.accept("=")
	*target = normalCharset(p.text())
	return true
}

// normalCharset returns the one spelling of a character set or collation.
func normalCharset(name string) string {
	name = strings.ToLower(name)
	if name == "utf8" || strings.HasPrefix(name, "utf8_") {
		return "utf8mb3" + strings.TrimPrefix(name, "utf8")
	}
	return name
}

// within completes what a statement declared. What it does not mention is inherited, and CHARACTER SET DEFAULT means outer's.
func (t Text) within(inherited, outer Text) Text {
	if t == (Text{}) {
		return inherited
	}
	if t.Charset == "default" {
		t.Charset = outer.Charset
	}
	switch {
	case t.Collation == "" || t.Collation == "default":
		return Text{Charset: cmp.Or(t.Charset, inherited.Charset)}
	case t.Collation == "bin" || strings.HasPrefix(t.Collation, "uca1400_"):
		// The BINARY attribute, and some of MariaDB's collations, suit more than one character set.
		charset := cmp.Or(t.Charset, inherited.Charset)
		if charset == binaryCharset {
			return Text{Charset: charset}
		}
		return Text{charset, charset + "_" + t.Collation}
	default:
		charset, _, _ := strings.Cut(t.Collation, "_")
		return Text{charset, t.Collation}
	}
}
