package pattern

import (
	"strings"
	"testing"
)

// Each verdict is that of java.util.regex with CASE_INSENSITIVE and Matcher.matches.
var meanings = []struct {
	list           string
	matches, skips []string
}{
	{`public.orders`, []string{"public.orders", "PUBLIC_Orders"}, []string{"public.orders2", "public\norders"}},
	{` a , b\,c,,`, []string{"a", "b,c"}, []string{"b", "", " a"}},
	{`a|b`, []string{"a", "b"}, []string{"ab", "a\n"}},
	{`t\d{1\,2}`, []string{"t1", "t12"}, []string{"t123", "t٣"}},
	{`\w+`, []string{"a_1"}, []string{"é"}},
	{`ék`, []string{"éK"}, []string{"Ék", "é\u212a"}},
	{"cafe\u0301", []string{"cafe\u0301", "caf\u00e9"}, []string{"cafe"}},
	{`\p{Alpha}\P{Digit}\p{L}\p{IsGreek}`, []string{"a-éλ"}, []string{"é-éλ", "a1éλ", "a-éa"}},
	{`[a-z&&[^b]]`, []string{"a", "C"}, []string{"b", "B", "&"}},
	{`[a-c[x-z]]`, []string{"b", "y"}, []string{"[", "b]"}},
	{`[a-z-[b]]`, []string{"b", "-"}, []string{"1"}},
	{`[]a-]`, []string{"]", "-"}, []string{"b"}},
	{`[[:alpha:]]`, []string{":", "l"}, []string{"b"}},
	{`\Qa.b\E+\\Q`, []string{`a.bb\Q`}, []string{`axb\Q`}},
	{`^public\.(?!tmp_).*$`, []string{"public.a"}, []string{"public.tmp_a"}},
	{`((?-i)a)b`, []string{"aB"}, []string{"Ab"}},
	{`(?<first>a)(b)\2\k<first>`, []string{"abBa"}, []string{"abaa"}},
	{`a*+a`, nil, []string{"aa"}},
	{`\x41\u0042\0103\_`, []string{"abc_"}, []string{"abc"}},
}

func TestListsMeanWhatTheyMeanInJava(t *testing.T) {
	for _, meaning := range meanings {
		list, err := ParseList(meaning.list)
		if err != nil {
			t.Errorf("ParseList(%q): %v", meaning.list, err)
			continue
		}
		for want, names := range map[bool][]string{true: meaning.matches, false: meaning.skips} {
			for _, name := range names {
				if got, err := list.Match(name); got != want || err != nil {
					t.Errorf("%s on %q = %v, %v; want %v", meaning.list, name, got, err, want)
				}
			}
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for list, cause := range map[string]string{
		`*.orders`:               "nothing to repeat",
		`t{1,2}`:                 `{1\,3}`,
		`(a,b)`:                  "not closed",
		`a)(b`:                   "closes nothing",
		`[z-a]`:                  "backwards",
		`a\`:                     "backslash",
		`(?x)a`:                  "not supported",
		`(?#note)a`:              "not supported",
		`\p{InGreek}`:            "not supported",
		`public\orders`:          `\o is not supported`,
		`a{2\,1}`:                "misplaced",
		strings.Repeat("(", 999): "too deeply",
	} {
		if _, err := ParseList(list); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("ParseList(%.20q) = %v; want an error with %q", list, err, cause)
		}
	}
}

func TestCaseSensitiveListTellsCasesApart(t *testing.T) {
	list, err := CaseSensitive(`shop\..{1,3}`)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{"shop.a": true, "Shop.a": false} {
		if got, _ := list.Match(name); got != want {
			t.Errorf("Match(%q) = %v", name, got)
		}
	}
}

func TestFilterAllowsNothingThatItCannotDecide(t *testing.T) {
	endless, err := ParseList(`(.*a){30}(?<!a)`)
	if err != nil {
		t.Fatal(err)
	}
	if allowed, err := (Filter{Exclude: endless}).Allows(strings.Repeat("a", 63)); allowed || err == nil {
		t.Errorf("Allows = %v, %v; want an error", allowed, err)
	}
}

func TestFilterExcludesFromWhatItIncludes(t *testing.T) {
	include, _ := ParseList("a.*")
	exclude, _ := ParseList(".*z")
	for name, want := range map[string]bool{"ab": true, "az": false, "b": false} {
		if got, _ := (Filter{include, exclude}).Allows(name); got != want {
			t.Errorf("Allows(%q) = %v", name, got)
		}
	}
}

func FuzzParseList(f *testing.F) {
	for _, meaning := range meanings {
		f.Add(meaning.list, "a")
	}
	f.Fuzz(func(t *testing.T, text, name string) {
		list, err := ParseList(text)
		if err != nil {
			return
		}
		swapCase := func(character rune) rune {
			if 'a' <= character && character <= 'z' {
				return character - 'a' + 'A'
			}
			return character
		}
		lower, lowerErr := list.Match(name)
		upper, upperErr := list.Match(strings.Map(swapCase, name))
		if lower != upper && lowerErr == nil && upperErr == nil && !strings.Contains(text, "(?") {
			t.Errorf("%q tells the cases of %q apart", text, name)
		}
	})
}

func TestPlainNamesMatchAsAnyExpressionDoes(t *testing.T) {
	list, err := ParseList(`public.Orders,shop\.item_1,log.`)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{
		"PUBLIC.orders": true, "publicéorders": true, "shop.ITEM_1": true, "logs": true,
		"public.order": false, "other.orders": false, "shop_item_1": false, "s": false,
	} {
		if got, err := list.Match(name); got != want || err != nil {
			t.Errorf("matching %s gave %v, %v", name, got, err)
		}
	}
}
