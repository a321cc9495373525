//go:build integration

package console

import (
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/rowtide/rowtide/test/servers"
)

var screenshotFolder = os.Getenv("ROWTIDE_TEST_SCREENSHOTS")

const windowHeight = 800

// A display is a window's width and the colours that its user prefers.
type display struct {
	width  int64
	scheme string
}

var (
	light  = display{width: 1280, scheme: "light"}
	dark   = display{width: 1280, scheme: "dark"}
	narrow = display{width: 360, scheme: "light"}
)

func (p *page) look(on display) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(on.width, windowHeight))
	call(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{
		{Name: "prefers-color-scheme", Value: on.scheme},
		{Name: "prefers-reduced-motion", Value: "reduce"},
	}})
}

// screen checks that what the page shows fits a narrow window, and saves pictures of it if they are wanted.
func (p *page) screen(name string) {
	p.t.Helper()
	if screenshotFolder != "" {
		p.save(name)
		p.look(dark)
		p.save(name + "-dark")
	}
	p.look(narrow)
	p.save(name + "-narrow")
	if excess := evaluate[int](p, "document.documentElement.scrollWidth - document.documentElement.clientWidth"); excess > 0 {
		p.t.Errorf("the screen %s is %d pixels too wide for a window of %d", name, excess, narrow.width)
	}
	p.look(light)
}

func (p *page) save(name string) {
	p.t.Helper()
	if screenshotFolder == "" {
		return
	}
	// The window grows to hold the page, or what sticks to its foot would cover the middle of the picture.
	width := evaluate[int64](p, "innerWidth")
	p.do(chromedp.EmulateViewport(width, evaluate[int64](p, "document.documentElement.scrollHeight")))
	picture := run(p, chromedp.CaptureScreenshot())
	p.do(chromedp.EmulateViewport(width, windowHeight))
	servers.Must(p.t, os.MkdirAll(screenshotFolder, 0o755))
	servers.Must(p.t, os.WriteFile(filepath.Join(screenshotFolder, name+".png"), picture, 0o644))
}
