package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func TestArchivesDependOnContentAlone(t *testing.T) {
	encode := func(mode fs.FileMode, touched time.Time, litter string) (tarball, zipped []byte) {
		members, err := readMembers(fstest.MapFS{
			"docs/install.md": {Data: []byte("Unpack it."), Mode: mode, ModTime: touched},
			"docs/" + litter:  {},
		}, []string{"docs"})
		if err != nil {
			t.Fatal(err)
		}
		packed := archive{"rowtide_1.0.0", time.Date(2026, time.May, 1, 0, 0, 0, 0, time.UTC), members}
		if tarball, err = packed.tarball(); err != nil {
			t.Fatal(err)
		}
		if zipped, err = packed.zip(); err != nil {
			t.Fatal(err)
		}
		return tarball, zipped
	}
	tarball, zipped := encode(0o600, time.Now(), ".DS_Store")
	otherTarball, otherZipped := encode(0o664, time.Unix(0, 0), ".install.md.swp")
	if !bytes.Equal(tarball, otherTarball) || !bytes.Equal(zipped, otherZipped) {
		t.Error("two checkouts of the same files gave different archives")
	}
	unpacked, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	if err != nil {
		t.Fatal(err)
	}
	if page, err := fs.ReadFile(unpacked, "rowtide_1.0.0/docs/install.md"); string(page) != "Unpack it." {
		t.Errorf("the page reads %q, %v", page, err)
	}
}

func TestNoticesHoldEveryLicenceAndNoCode(t *testing.T) {
	notices, err := appendNotices(nil, "example.com/m v1.0.0", fstest.MapFS{
		"LICENSE.txt":          {Data: []byte("own terms")},
		"NOTICE":               {Data: []byte("credits")},
		"borrowed/LICENSE-MIT": {Data: []byte("borrowed terms")},
		"testdata/COPYING":     {Data: []byte("unused")},
		"license.go":           {Data: []byte("package m")},
	})
	for text, want := range map[string]bool{"own terms": true, "credits": true, "borrowed terms": true, "package m": false, "unused": false} {
		if err != nil || strings.Contains(string(notices), text) != want {
			t.Errorf("holding %q should be %t: %v\n%s", text, want, err, notices)
		}
	}
}

func TestModuleWithNoLicenceStopsTheRelease(t *testing.T) {
	if _, err := appendNotices(nil, "example.com/m v1.0.0", fstest.MapFS{"m.go": {}}); err == nil {
		t.Error("the module was accepted")
	}
}
