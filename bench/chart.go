package main

import (
	_ "embed"
	"fmt"
	"strings"
	"text/template"
)

// The chart has a background of its own, so it is legible on a page whose theme differs from the system's.
//
//go:embed chart.svg.tmpl
var chartTemplate string

// The chart's layout, in pixels.
const (
	chartTop, chartLeft, barPitch = 72, 270, 20
	pixelsPerRatio                = 36
	// longestRatio is where bars are cut off.
	longestRatio = 12
)

type bar struct {
	Name, Label            string
	Y, Width, TargetX, End int
	Missed                 bool
}

type gridline struct{ Ratio, X int }

// drawChart returns an SVG with a bar for each cell whose baseline is tuned Debezium, or nothing if there is none.
func drawChart(verdicts []verdict) (string, error) {
	width := func(ratio float64) int { return int(min(ratio, longestRatio) * pixelsPerRatio) }
	var bars []bar
	for _, v := range verdicts {
		if v.usage == nil || v.baseline.contestant != debezium || v.ratio() == 0 {
			continue
		}
		b := bar{Name: v.cell.String(), Label: figure(v.ratio()) + "x", Missed: v.missed(), Y: chartTop + barPitch*len(bars)}
		b.Width, b.TargetX, b.End = width(v.ratio()), width(v.target), width(max(v.ratio(), v.target))
		if b.Missed {
			b.Label += fmt.Sprintf(", short of %gx", v.target)
		}
		bars = append(bars, b)
	}
	if len(bars) == 0 {
		return "", nil
	}
	var grid []gridline
	for _, ratio := range []int{1, 2, 4, 6, 8, 10, longestRatio} {
		grid = append(grid, gridline{ratio, width(float64(ratio))})
	}
	var svg strings.Builder
	bottom := chartTop + barPitch*len(bars)
	err := template.Must(template.New("chart").Parse(chartTemplate)).Execute(&svg, struct {
		Left, Bottom, Height int
		Bars                 []bar
		Grid                 []gridline
	}{chartLeft, bottom, bottom + barPitch, bars, grid})
	return svg.String(), err
}
