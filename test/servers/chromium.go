package servers

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const fontSettings = `<fontconfig>
	<dir>%[1]s/usr/share/fonts</dir>
	<cachedir>%[1]s/font-cache</cachedir>
	<alias><family>system-ui</family><prefer><family>Liberation Sans</family></prefer></alias>
	<alias><family>sans-serif</family><prefer><family>Liberation Sans</family></prefer></alias>
</fontconfig>`

// A Chromium is an installed browser.
type Chromium struct {
	Program string
	// Environment holds the variables that it needs, as NAME=value.
	Environment []string
}

// InstallChromium returns the chromium on PATH, or else unpacks the distribution's.
func InstallChromium(ctx context.Context) (Chromium, error) {
	if program, err := exec.LookPath("chromium"); err == nil {
		return Chromium{Program: program}, nil
	}
	root, err := installDebian(ctx, "chromium", "chromium", "chromium-common", "fonts-liberation")
	if err != nil {
		return Chromium{}, err
	}
	// A machine without a browser may have no fonts either, and Chromium lays out no text without one.
	fonts := filepath.Join(root, "fonts.conf")
	settings := fmt.Sprintf(fontSettings, root)
	return Chromium{
		Program:     filepath.Join(root, "usr/lib/chromium/chromium"),
		Environment: []string{libraryPath(root), "FONTCONFIG_FILE=" + fonts},
	}, os.WriteFile(fonts, []byte(settings), 0o644)
}
