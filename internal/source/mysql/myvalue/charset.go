package myvalue

import (
	"bufio"
	"compress/gzip"
	"embed"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
	"unicode/utf16"
	"unicode/utf8"
)

// Charset converts text of one of the server's character sets to UTF-8.
type Charset struct {
	// next reads one character. It returns noCharacter for bytes that stand for none.
	next func(text []byte) (character rune, size int)
	// isUTF8 reports whether text needs no conversion.
	isUTF8 func(text []byte) bool
}

const noCharacter = -1

// CharsetNamed returns a character set. Text that is said to be binary is read as UTF-8.
func CharsetNamed(name string) (Charset, error) {
	never := func([]byte) bool { return false }
	switch name {
	case "utf8mb4", "utf8mb3", "utf8", "binary":
		return Charset{nextUTF8, utf8.Valid}, nil
	case "ucs2", "utf16":
		return Charset{nextUTF16(binary.BigEndian), never}, nil
	case "utf16le":
		return Charset{nextUTF16(binary.LittleEndian), never}, nil
	case "utf32":
		return Charset{nextUTF32, never}, nil
	}
	table, err := loadCodes(name)
	switch {
	case err != nil:
		return Charset{}, fmt.Errorf("there is no conversion from the character set %s", name)
	case name == "gb18030":
		return Charset{table.nextGB18030, table.keepsAll}, nil
	default:
		return Charset{table.next, table.keepsAll}, nil
	}
}

// Append converts text. It is not exact if U+FFFD had to take the place of bytes that stand for no character.
func (c Charset) Append(dst, text []byte) (grown []byte, exact bool) {
	exact = true
	for len(text) > 0 {
		character, size := c.next(text)
		exact = exact && utf8.ValidRune(character)
		dst, text = utf8.AppendRune(dst, character), text[size:]
	}
	return dst, exact
}

func nextUTF8(text []byte) (rune, int) {
	character, size := utf8.DecodeRune(text)
	if character == utf8.RuneError && size == 1 {
		return noCharacter, 1
	}
	return character, size
}

func nextUTF16(order binary.ByteOrder) func([]byte) (rune, int) {
	return func(text []byte) (rune, int) {
		if len(text) < 2 {
			return noCharacter, 1
		}
		first := rune(order.Uint16(text))
		if len(text) >= 4 {
			if pair := utf16.DecodeRune(first, rune(order.Uint16(text[2:]))); pair != utf8.RuneError {
				return pair, 4
			}
		}
		return first, 2
	}
}

func nextUTF32(text []byte) (rune, int) {
	if len(text) < 4 {
		return noCharacter, len(text)
	}
	return rune(binary.BigEndian.Uint32(text)), 4
}

// The server's tables differ from the usual ones of the same names in thousands of places, so these were read from a
// server, and a test compares them with it. Each lists a character set's codes in order, as two varints: the steps
// from the previous code and from its character. A code is its bytes as a big-endian number.
//
//go:embed charsets/*.gz
var charsetFiles embed.FS

// codes is a tree with a level for each byte of a code.
type codes struct {
	characters [256]rune
	longer     *[256]*codes
}

var loadedCodes sync.Map

func loadCodes(name string) (*codes, error) {
	if table, found := loadedCodes.Load(name); found {
		return table.(*codes), nil
	}
	file, err := charsetFiles.Open("charsets/" + name + ".gz")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	table, steps := newCodes(), bufio.NewReader(unzipped)
	for code, character := int64(0), int64(0); ; {
		codeStep, err := binary.ReadVarint(steps)
		if errors.Is(err, io.EOF) {
			loadedCodes.Store(name, table)
			return table, nil
		}
		characterStep, err := binary.ReadVarint(steps)
		if err != nil {
			return nil, err
		}
		code, character = code+codeStep, character+characterStep
		table.branch(code >> 8).characters[byte(code)] = rune(character)
	}
}

func newCodes() *codes {
	table := &codes{}
	for i := range table.characters {
		table.characters[i] = noCharacter
	}
	return table
}

// branch returns the codes that start with a prefix.
func (c *codes) branch(prefix int64) *codes {
	if prefix == 0 {
		return c
	}
	parent := c.branch(prefix >> 8)
	if parent.longer == nil {
		parent.longer = new([256]*codes)
	}
	if parent.longer[byte(prefix)] == nil {
		parent.longer[byte(prefix)] = newCodes()
	}
	return parent.longer[byte(prefix)]
}

func (c *codes) next(text []byte) (rune, int) {
	for i, next := range text {
		if c.longer == nil || c.longer[next] == nil {
			return c.characters[next], i + 1
		}
		c = c.longer[next]
	}
	return noCharacter, len(text)
}

// keepsAll reports whether text is all ASCII that means the same here.
func (c *codes) keepsAll(text []byte) bool {
	for _, next := range text {
		if next >= utf8.RuneSelf || c.characters[next] != rune(next) {
			return false
		}
	}
	return true
}

// nextGB18030 works out the characters beyond U+FFFF, which have the four-byte codes from 0x90308130 on, in order.
func (c *codes) nextGB18030(text []byte) (rune, int) {
	if len(text) < 4 || text[0] < 0x90 || text[1]-'0' > 9 || text[2]-0x81 > 125 || text[3]-'0' > 9 {
		return c.next(text)
	}
	return 0x10000 + ((rune(text[0]-0x90)*10+rune(text[1]-'0'))*126+rune(text[2]-0x81))*10 + rune(text[3]-'0'), 4
}
