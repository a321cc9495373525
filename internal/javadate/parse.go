package javadate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

func (p Pattern) has(letters string) bool {
	return slices.ContainsFunc(p, func(e element) bool { return e.letter != 0 && strings.IndexByte(letters, e.letter) >= 0 })
}

// CheckParse says why a pattern is fit only for writing. Java has rules for dates that are given by the week, or in
// two ways at once, which are not followed here.
func (p Pattern) CheckParse() error {
	switch {
	case p.has("YwWF"):
		return errors.New("dates cannot be read by the week, with Y, w, W or F (the year is y)")
	case p.has("Eu") && !p.has("dD"):
		return errors.New("a day of the week cannot be read without d")
	case p.has("D") && p.has("MLd"):
		return errors.New("a day of the year, D, cannot be read together with M or d (the day of the month is d)")
	case p.has("Hk") && p.has("hK"):
		return errors.New("the hour is given twice")
	default:
		return nil
	}
}

// reader holds the text that is left, and what has been read of it.
type reader struct {
	rest string
	date
	hour, minute, second, milli int64
	afternoon, beforeChrist     bool
	// offset is the zone's, in minutes.
	offset int64
	// shortYear says that the century was left out.
	shortYear bool
}

// Parse reads an instant from the start of a text, with a pattern that has passed CheckParse. Of the zones that have
// names it knows only UTC and GMT. An error does not quote the text.
func (p Pattern) Parse(text string) (millis int64, err error) {
	r := reader{rest: text, date: date{1970, 1, 1}}
	for i, e := range p {
		if !r.read(e, i+1 < len(p) && p[i+1].isNumber()) {
			return 0, fmt.Errorf("the text does not fit the pattern at byte %d", len(text)-len(r.rest)+1)
		}
	}
	if r.afternoon && !p.has("Hk") {
		r.hour += 12
	}
	if r.beforeChrist {
		r.year = 1 - r.year
	}
	if r.shortYear {
		// It is the year within 80 years before now and 20 after.
		start := time.Now().UTC().AddDate(-80, 0, 0)
		if r.year += int64(start.Year() / 100 * 100); r.instant() < start.UnixMilli() {
			r.year += 100
		}
	}
	return r.instant(), nil
}

func (r *reader) instant() int64 {
	return r.days()*DayMillis + ((r.hour*60+r.minute-r.offset)*60+r.second)*1000 + r.milli
}

var (
	months   = strings.Fields("January February March April May June July August September October November December")
	weekdays = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
)

// read consumes an element. Abutting says that a number follows at once, so that this one has to stop at its width.
func (r *reader) read(e element, abutting bool) (found bool) {
	if e.letter == 0 {
		r.rest, found = strings.CutPrefix(r.rest, e.literal)
		return found
	}
	if e.isNumber() {
		return r.readNumber(e, abutting)
	}
	if strings.IndexByte("zZX", e.letter) >= 0 {
		return r.readZone(e)
	}
	var index int
	switch e.letter {
	case 'G':
		index = r.readName("AD", "BC")
		r.beforeChrist = index == 1
	case 'a':
		index = r.readName("AM", "PM")
		r.afternoon = index == 1
	case 'E':
		index = r.readName(weekdays...)
	default:
		index = r.readName(months...)
		r.month = int64(index) + 1
	}
	return index >= 0
}

// readName returns the index of the name that comes next, in full or as its first three letters, or -1.
func (r *reader) readName(names ...string) int {
	for index, name := range names {
		for _, form := range [...]string{name, name[:min(3, len(name))]} {
			if len(r.rest) >= len(form) && strings.EqualFold(r.rest[:len(form)], form) {
				r.rest = r.rest[len(form):]
				return index
			}
		}
	}
	return -1
}

func (r *reader) readNumber(e element, abutting bool) bool {
	text := r.rest
	if abutting {
		if len(text) < e.count {
			return false
		}
		text = text[:e.count]
	}
	signed := strings.TrimLeft(text, " \t")
	after := strings.TrimLeft(strings.TrimPrefix(signed, "-"), "0123456789")
	digits := signed[:len(signed)-len(after)]
	number, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return false
	}
	r.rest = r.rest[len(text)-len(after):]
	switch e.letter {
	case 'y':
		r.year, r.shortYear = number, e.count <= 2 && len(digits) == 2 && digits[0] != '-'
	case 'M', 'L':
		r.month = number
	case 'd', 'D':
		r.day = number
	case 'H', 'K', 'h', 'k':
		if r.hour = number; e.letter == 'h' && number == 12 || e.letter == 'k' && number == 24 {
			r.hour = 0
		}
	case 'm':
		r.minute = number
	case 's':
		r.second = number
	case 'S':
		r.milli = number
	}
	return true
}

// Each of these has a group for the sign, the hours and the minutes.
var (
	isoZones = [...]*regexp.Regexp{
		1: regexp.MustCompile(`^[ \t]*(?:Z|([+-])([01]\d|2[0-3])())`),
		2: regexp.MustCompile(`^[ \t]*(?:Z|([+-])([01]\d|2[0-3])([0-5]\d))`),
		3: regexp.MustCompile(`^[ \t]*(?:Z|([+-])([01]\d|2[0-3]):([0-5]\d))`),
	}
	generalZones = []*regexp.Regexp{
		regexp.MustCompile(`^[ \t]*([+-])([01]\d|2[0-3])([0-5]\d)`),
		regexp.MustCompile(`^[ \t]*(?i:GMT)([+-])([01]?\d|2[0-3]):([0-5]\d)`),
		regexp.MustCompile(`^[ \t]*(?i:UTC|Coordinated Universal Time|GMT)()()()`),
	}
	offsetFromGMT = regexp.MustCompile(`(?i)^[ \t]*GMT[+-]`)
)

func (r *reader) readZone(e element) bool {
	forms := generalZones
	if e.letter == 'X' {
		forms = isoZones[e.count : e.count+1]
	} else if offsetFromGMT.MatchString(r.rest) {
		forms = forms[:2] // It must not pass for GMT with some text after it.
	}
	for _, form := range forms {
		if match := form.FindStringSubmatch(r.rest); match != nil {
			// A part that is left out reads as zero.
			hours, _ := strconv.ParseInt(match[1]+match[2], 10, 64)
			minutes, _ := strconv.ParseInt(match[1]+match[3], 10, 64)
			r.offset, r.rest = hours*60+minutes, r.rest[len(match[0]):]
			return true
		}
	}
	return false
}
