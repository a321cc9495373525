package javadate

import (
	"testing"
	"time"
)

// The recorded case transform-timestamps holds every letter to Java's own output.

func at(t *testing.T, instant string) int64 {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, instant)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.UnixMilli()
}

func TestWritingFollowsJavasCalendar(t *testing.T) {
	for _, test := range [][3]string{
		{"yyyy-MM-dd D", "1582-10-15T00:00:00Z", "1582-10-15 278"},
		{"yyyy-MM-dd D", "1582-10-14T00:00:00Z", "1582-10-04 277"},
		{"y-M-d G", "0000-06-01T00:00:00Z", "1-6-3 BC"},
		{"YYYY-ww yy W", "2024-12-29T00:00:00Z", "2025-01 24 5"},
		{"h k K a S SSSSSS", "2026-01-01T00:00:00.05Z", "12 24 0 AM 50 000050"},
		{"''yyyy'年 at' ''", "1969-12-31T23:59:59.999Z", "'1969年 at '"},
	} {
		if got := string(mustCompile(test[0]).Append(nil, at(t, test[1]))); got != test[2] {
			t.Errorf("%q gave %q", test, got)
		}
	}
}

func TestReadingIsAsLenientAsJavas(t *testing.T) {
	for _, test := range [][3]string{
		{"yyyy-MM-dd", "2026-2-30 and more", "2026-03-02T00:00:00Z"},
		{"yyMMdd", "260801", "2026-08-01T00:00:00Z"},
		{"d/M/yy", "1/8/99", "1999-08-01T00:00:00Z"},
		{"d/M/yy", "1/8/1899", "1899-08-01T00:00:00Z"},
		{"yyyy D", "2024 366", "2024-12-31T00:00:00Z"},
		{"HH:mm a", "01:00 PM", "1970-01-01T01:00:00Z"},
		{"hh:mm a z", "12:00 pm UTC", "1970-01-01T12:00:00Z"},
		{"HH:mmXXX", "00:00-00:30", "1970-01-01T00:30:00Z"},
		{"s.S", "1.5", "1970-01-01T00:00:01.005Z"},
	} {
		if got, err := mustCompile(test[0]).Parse(test[1]); got != at(t, test[2]) || err != nil {
			t.Errorf("%q gave %v and %v", test, time.UnixMilli(got).UTC(), err)
		}
	}
}

func TestTextThatDoesNotFitIsAnError(t *testing.T) {
	for _, test := range [][2]string{
		{"yyyy-MM-dd", "2026/08/01"}, {"yyyy", ""}, {"yyyyMM", "202"}, {"MMM", "Mrz"}, {"z", "PST"}, {"z", "GMT+1"},
		{"XXX", "+0100"}, {"S", "99999999999"},
	} {
		if got, err := mustCompile(test[0]).Parse(test[1]); err == nil {
			t.Errorf("%q gave %d", test, got)
		}
	}
}

func TestUnusablePatternsAreRefused(t *testing.T) {
	for _, source := range []string{"yyyy-MM-ddTHH", "'open", "XXXX", "n"} {
		if _, err := Compile(source); err == nil {
			t.Errorf("%s compiles", source)
		}
	}
	for _, source := range []string{"YYYY-MM-dd", "yyyy-MM-DD", "yyyy EEE", "HH hh"} {
		if mustCompile(source).CheckParse() == nil {
			t.Errorf("%s passes for reading", source)
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add("EEE, d MMM yy h:mm a Z 'x'", "Sat, 1 Aug 26 1:05 PM -0700 x", int64(-12219292800001))
	exact := mustCompile("G yyyy-MM-dd HH:mm:ss.SSS")
	f.Fuzz(func(t *testing.T, source, text string, millis int64) {
		if pattern, err := Compile(source); err == nil {
			pattern.Append(nil, millis)
			_, _ = pattern.Parse(text) // It may fail, but not panic.
		}
		written := string(exact.Append(nil, millis))
		if read, err := exact.Parse(written); read != millis || err != nil {
			t.Errorf("%d is written as %s, and read back as %d, %v", millis, written, read, err)
		}
	})
}
