package registry

import (
	"encoding/json"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/html"
)

// This file reads registries' pages. Only fields that the registry fills in are
// read, never one that a package's author writes.

const (
	maxTagBytes      = 1 << 20
	maxChecksumBytes = 4 << 10
)

// link resolves a reference on the page. It is nil for anything but HTTP.
func (r Reply) link(reference string) *url.URL {
	link, err := r.URL.Parse(reference)
	if err != nil || reference == "" || parseBase(link.String()) == nil {
		return nil
	}
	return link
}

func parseDate(text string) time.Time {
	date, _ := time.Parse(time.RFC3339, text) // The zero time stands for none.
	return date
}

func readPythonIndex(project string) func(Reply) []File {
	return func(reply Reply) []File {
		read := readPythonHTML
		if strings.Contains(reply.ContentType, "json") {
			read = readPythonJSON
		}
		return slices.DeleteFunc(read(reply), func(f File) bool {
			if f.URL == nil {
				return true
			}
			name, _ := pythonArchive(path.Base(f.URL.Path))
			return name != project
		})
	}
}

func readPythonJSON(reply Reply) (files []File) {
	for _, member := range jsonMembers(reply.Body, "files", "*") {
		entry, sums := member.object(), map[string]string{}
		hashes, _ := entry["hashes"].(map[string]any)
		for algorithm := range hashes {
			sums[algorithm] = jsonObject(hashes).text(algorithm)
		}
		files = append(files, File{URL: reply.link(entry.text("url")), Digest: strongest(sums), Published: parseDate(entry.text("upload-time"))})
	}
	return files
}

// readPythonHTML leaves out the links that older servers copy from a package's own
// metadata and mark with "rel".
func readPythonHTML(reply Reply) (files []File) {
	tokens := html.NewTokenizer(reply.Body)
	tokens.SetMaxBuf(maxTagBytes)
	for tokens.Next() != html.ErrorToken {
		tag, attributes := tokens.Token(), map[string]string{}
		for _, attribute := range tag.Attr {
			attributes[attribute.Key] = attribute.Val
		}
		rel, marked := attributes["rel"]
		if link := reply.link(attributes["href"]); tag.Data == "a" && link != nil && (!marked || rel == "internal") {
			algorithm, sum, _ := strings.Cut(link.Fragment, "=")
			files = append(files, File{URL: link, Digest: strongest(map[string]string{algorithm: sum}), Published: parseDate(attributes["data-upload-time"])})
		}
	}
	return files
}

func readNPMVersions(reply Reply) (files []File) {
	for _, member := range jsonMembers(reply.Body, "versions", "*", "dist") {
		dist := member.object()
		files = append(files, File{URL: reply.link(dist.text("tarball")), Version: member.key, Digest: npmDigest(dist.text("integrity"), dist.text("shasum"))})
	}
	return files
}

func readNPMDates(reply Reply) (files []File) {
	for _, member := range jsonMembers(reply.Body, "time", "*") {
		files = append(files, File{Version: member.key, Published: parseDate(member.text())})
	}
	return files
}

// readCargoConfig returns the one folder that holds every crate.
func readCargoConfig(reply Reply) (files []File) {
	for _, member := range jsonMembers(reply.Body, "dl") {
		folder, _, _ := strings.Cut(member.text(), "{")
		files = append(files, File{URL: reply.link(folder)})
	}
	return files
}

func readCargoIndex(reply Reply) (files []File) {
	for lines := json.NewDecoder(reply.Body); ; {
		var line jsonObject
		if lines.Decode(&line) != nil {
			return files
		}
		digest := strongest(map[string]string{"sha256": line.text("cksum")})
		files = append(files, File{Version: line.text("vers"), Digest: digest, Published: parseDate(line.text("pubtime"))})
	}
}

func readMavenChecksum(algorithm string, archive *url.URL) func(Reply) []File {
	return func(reply Reply) []File {
		text, _ := io.ReadAll(io.LimitReader(reply.Body, maxChecksumBytes)) // The caller sees a body that breaks off.
		return []File{{URL: archive, Digest: mavenDigest(algorithm, string(text))}}
	}
}

func readGoInfo(reply Reply) []File {
	var info jsonObject
	if json.NewDecoder(reply.Body).Decode(&info) != nil {
		return nil
	}
	return []File{{Version: info.text("Version"), Published: parseDate(info.text("Time"))}}
}
