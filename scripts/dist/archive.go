package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"
)

type member struct {
	name    string
	mode    fs.FileMode
	content []byte
}

// archive unpacks into one folder.
type archive struct {
	folder   string
	modified time.Time
	members  []member
}

// readMembers reads files and whole folders, leaving out the hidden files that editors and file managers scatter.
func readMembers(tree fs.FS, roots []string) ([]member, error) {
	var members []member
	add := func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		members = append(members, member{name, 0o644, content})
		return err
	}
	for _, root := range roots {
		if err := fs.WalkDir(tree, root, add); err != nil {
			return nil, err
		}
	}
	return members, nil
}

func (a archive) tarball() ([]byte, error) {
	var output bytes.Buffer
	compressor := gzip.NewWriter(&output)
	writer := tar.NewWriter(compressor)
	for _, file := range a.members {
		header := tar.Header{Name: path.Join(a.folder, file.name), Mode: int64(file.mode), Size: int64(len(file.content)), ModTime: a.modified}
		if err := writer.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(file.content); err != nil {
			return nil, err
		}
	}
	err := errors.Join(writer.Close(), compressor.Close())
	return output.Bytes(), err
}

func (a archive) zip() ([]byte, error) {
	var output bytes.Buffer
	writer := zip.NewWriter(&output)
	for _, file := range a.members {
		header := zip.FileHeader{Name: path.Join(a.folder, file.name), Method: zip.Deflate, Modified: a.modified}
		header.SetMode(file.mode)
		body, err := writer.CreateHeader(&header)
		if err != nil {
			return nil, err
		}
		if _, err := body.Write(file.content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return output.Bytes(), err
}
