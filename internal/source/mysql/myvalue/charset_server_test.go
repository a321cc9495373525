//go:build integration

package myvalue

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/hex"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"testing"
	"unicode/utf8"

	"github.com/rowtide/rowtide/internal/source/mysql/catalog"
	"github.com/rowtide/rowtide/test/servers"
)

var update = flag.Bool("update", false, "write the tables of character sets anew from MySQL")

func TestMain(m *testing.M) { servers.Main(m) }

func onBoth(t *testing.T, test func(t *testing.T, db *servers.MySQLDatabase)) {
	t.Run("MySQL", func(t *testing.T) { test(t, servers.SharedMySQL(t).NewDatabase(t)) })
	t.Run("MariaDB", func(t *testing.T) { test(t, servers.SharedMariaDB(t).NewDatabase(t)) })
}

func TestCollationsAndWidthsAreTheServers(t *testing.T) {
	onBoth(t, func(t *testing.T, db *servers.MySQLDatabase) {
		table := "COLLATIONS"
		if db.Server.MariaDB {
			table = "COLLATION_CHARACTER_SET_APPLICABILITY"
		}
		for _, row := range db.Rows(t, "SELECT ID, CHARACTER_SET_NAME, MAXLEN FROM information_schema."+table+
			" JOIN information_schema.CHARACTER_SETS USING (CHARACTER_SET_NAME)") {
			charset := CharsetOf(uint16(wholeNumber(row[0])))
			if _, err := CharsetNamed(charset); err != nil || charset != row[1] || catalog.CharacterSize(charset) != wholeNumber(row[2]) {
				t.Errorf("collation %v is taken for %q, %d bytes wide: %v", row, charset, catalog.CharacterSize(charset), err)
			}
		}
	})
}

func TestEveryCodeIsConvertedAsTheServerDoes(t *testing.T) {
	onBoth(t, func(t *testing.T, db *servers.MySQLDatabase) {
		db.Exec(t, `CREATE TABLE bytes (n int);
			INSERT INTO bytes WITH RECURSIVE up (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM up WHERE n < 255) SELECT n FROM up`)
		for _, row := range db.Rows(t, `SELECT CHARACTER_SET_NAME FROM information_schema.CHARACTER_SETS
			WHERE CHARACTER_SET_NAME NOT LIKE 'u__%' AND CHARACTER_SET_NAME != 'binary' OR CHARACTER_SET_NAME = 'ujis'`) {
			name := row[0]
			want := serverCodes(t, db, name)
			if *update {
				if !db.Server.MariaDB {
					writeCodes(t, name, want)
				}
				continue
			}
			charset, err := CharsetNamed(name)
			if err != nil {
				t.Fatal(err)
			}
			for code, character := range want {
				data := bytes.TrimLeft(binary.BigEndian.AppendUint32(nil, uint32(code>>8)), "\x00")
				text, exact := charset.Append(nil, append(data, byte(code)))
				if exact != (character != noCharacter) || exact && string(text) != string(character) {
					t.Errorf("%s has %U for %X, but got %+q", name, character, code, text)
				}
			}
		}
	})
}

// serverCodes asks about each sequence of bytes that could be one character.
func serverCodes(t *testing.T, db *servers.MySQLDatabase, charset string) map[int64]rune {
	candidates := "SELECT CHAR(n) AS code FROM bytes"
	if catalog.CharacterSize(charset) > 1 {
		candidates += " UNION ALL SELECT CHAR(a.n, b.n) FROM bytes a, bytes b WHERE a.n > 0x80 AND b.n >= 0x40"
	}
	switch catalog.CharacterSize(charset) {
	case 3:
		candidates += " UNION ALL SELECT CHAR(0x8f, a.n, b.n) FROM bytes a, bytes b WHERE a.n > 0xa0 AND b.n > 0xa0"
	case 4:
		candidates += ` UNION ALL SELECT CHAR(a.n, b.n, c.n, d.n) FROM bytes a, bytes b, bytes c, bytes d
			WHERE a.n IN (0x81, 0x82, 0x83, 0x84, 0x90) AND b.n BETWEEN 48 AND 57 AND c.n BETWEEN 0x81 AND 0xfe AND d.n BETWEEN 48 AND 57`
	}
	found := map[int64]rune{}
	for _, row := range db.Rows(t, fmt.Sprintf(
		"SELECT HEX(code), HEX(CONVERT(CONVERT(code USING %s) USING utf8mb4)) FROM (%s) AS candidates", charset, candidates)) {
		code, _ := strconv.ParseInt(row[0], 16, 64)
		text, _ := hex.DecodeString(row[1])
		switch character, size := utf8.DecodeRune(text); {
		case size < len(text):
		case size == 0, character == '?' && code != '?':
			found[code] = noCharacter
		default:
			found[code] = character
		}
	}
	return found
}

func writeCodes(t *testing.T, name string, characters map[int64]rune) {
	var steps []byte
	var lastCode, lastCharacter int64
	for _, code := range slices.Sorted(maps.Keys(characters)) {
		if character := int64(characters[code]); character != noCharacter && character <= 0xffff {
			steps = binary.AppendVarint(binary.AppendVarint(steps, code-lastCode), character-lastCharacter)
			lastCode, lastCharacter = code, character
		}
	}
	var file bytes.Buffer
	writer := gzip.NewWriter(&file)
	_, _ = writer.Write(steps) // A buffer takes anything.
	_ = writer.Close()
	if err := os.WriteFile("charsets/"+name+".gz", file.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
}
