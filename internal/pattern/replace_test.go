package pattern

import (
	"errors"
	"strings"
	"testing"
)

func rewrite(expression, replacement, name string) (string, error) {
	list, err := CaseSensitive(expression)
	if err != nil {
		return "", err
	}
	rewriter, err := NewRewriter(list, replacement)
	if err != nil {
		return "", err
	}
	rewritten, _, err := rewriter.Rewrite(name)
	return rewritten, err
}

func TestReplacementMeansWhatItDoesInJava(t *testing.T) {
	for _, test := range []struct{ expression, replacement, name, want string }{
		{`(\w+)\.(\w+)`, "$2_$1", "a.b", "b_a"},
		{`(\w+)\.(\w+)`, "x", "a.b.c", "a.b.c"},
		{`(a)`, "$10$0", "a", "a0a"},
		{strings.Repeat("(.)", 11), "$11$12", "abcdefghijk", "ka2"},
		{`(?<first>é)(b)`, `${first}$1$2\$\\`, "éb", `ééb$\`},
		{`(a)?(b)`, "[$1]", "b", "[]"},
		{`a(.*?)`, "x$1-", "abc", "x-bc"},
	} {
		if got, err := rewrite(test.expression, test.replacement, test.name); got != test.want || err != nil {
			t.Errorf("%+v gave %q and %v", test, got, err)
		}
	}
}

func TestReplacementThatJavaWouldThrowOnIsRefused(t *testing.T) {
	for _, replacement := range []string{"$", "$2", "$x", "${topic}", "${1}", "${first", `a\`} {
		if got, err := rewrite("(?<first>a)", replacement, "b"); err == nil {
			t.Errorf("%s gave %q", replacement, got)
		}
	}
}

func FuzzRewriter(f *testing.F) {
	f.Add(`(?<a>\w+)\.(.*)`, `${a}\.$20`, "a.b")
	f.Fuzz(func(t *testing.T, expression, replacement, name string) {
		_, _ = rewrite(expression, replacement, name) // It may fail, but not panic.
		if got, err := rewrite(expression, "$0", name); err == nil && got != string([]rune(name)) && got != name {
			t.Errorf("replacing a match by itself turned %q into %q", name, got)
		}
	})
}

func TestRewritingGivesUpOnEndlessBacktracking(t *testing.T) {
	if _, err := rewrite(`(.*a){25}\1b`, "x", strings.Repeat("a", 200)+"bc"); !errors.Is(err, ErrTooSlow) {
		t.Errorf("got %v", err)
	}
}
