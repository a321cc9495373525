package broker

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestJAASAsPeopleWriteIt(t *testing.T) {
	const module = "org.apache.kafka.common.security.plain.PlainLoginModule "
	passwords := map[string]string{
		`required username="ada" password="secret";`:                           "secret",
		`required username='ada' password='se"cret';`:                          `se"cret`,
		`REQUIRED username = "ada"  password = "a b=c;d" ; `:                   "a b=c;d",
		"required\r\n\tusername=\"ada\"\r\n\tpassword=\"secret\";\r\n":         "secret",
		`required username=ada password=secret;`:                               "secret",
		`required username="ada"password="secret"`:                             "secret",
		`required serviceName="kafka" password="a//b/*c*/" username="ada";`:    "a//b/*c*/",
		"required /* mine */ username=\"ada\" // and\n password=\"pässwort\";": "pässwort",
		`required username="ada" password="\"\\\t\101\$";`:                     "\"\\\tA$",
	}
	for text, password := range passwords {
		options, err := parseJAAS(module + text)
		if err != nil || options["username"] != "ada" || options["password"] != password {
			t.Errorf("%s: got %q, %v", text, options, err)
		}
	}
}

func FuzzJAAS(f *testing.F) {
	f.Add(`Module required username="ada" password='b\'c'; // done`)
	f.Add(`Module required password="\`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parseJAAS(text) // It must not panic.
		if !utf8.ValidString(text) {
			return
		}
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text)
		options, err := parseJAAS(`Module required password="` + quoted + `" username="ada";`)
		if err != nil || options["password"] != text || options["username"] != "ada" {
			t.Errorf("the password %q came back as %q, %v", text, options, err)
		}
	})
}
