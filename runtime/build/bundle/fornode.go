package bundle

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A package's build for browsers is preferred, as on other edge runtimes. Here are the exceptions.

// betterForNode are the packages whose build for browsers lacks what handlers need, and whose build for Node runs here.
var betterForNode = []string{
	"form-data",                // Its browser build is the global FormData, with no getHeaders and no Buffers.
	"iconv-lite",               // Its browser build gives no Buffers, so toString("hex") would be ignored.
	"universal-github-app-jwt", // Only on Node does it read PKCS #1, in which GitHub gives an App's key.
	// The browser builds of these need a DOM or XMLHttpRequest.
	"@azure/core-xml", "qrcode", "superagent", "turndown",
}

// forNode rewrites a package.json so that its build for Node is the one found.
func forNode(pkg fields) fields {
	delete(pkg, "browser")
	conditions := strings.NewReplacer(`"node":`, `"hookwell":`, `"browser":`, `"unused":`)
	for _, table := range []string{"exports", "imports"} {
		pkg[table] = gjson.Parse(conditions.Replace(pkg[table].Raw))
	}
	return pkg
}

// withNodeChecksums rewrites the package.json of the AWS clients' core. Its build for browsers is the right one here, but for
// working out each body's CRC-32 and MD5 in JavaScript.
func withNodeChecksums(pkg fields) fields {
	for _, table := range []string{"exports", "browser"} {
		pkg[table] = gjson.Parse(strings.ReplaceAll(pkg[table].Raw, "/checksum/index.browser.js", "/checksum/index.js"))
	}
	return pkg
}

var onlyThrows = regexp.MustCompile(`^\s*(["']use strict["'];?\s*)?throw `)

// needsNodeBuild reports whether the package in a folder is listed above, or has a browser build that only refuses.
func (r *resolver) needsNodeBuild(dir string, pkg fields) bool {
	if slices.Contains(betterForNode, pkg["name"].Str) {
		return true
	}
	entry := pkg["browser"].Str
	if strings.Contains(pkg["exports"].Raw, `"browser"`) {
		entry = matchExports(pkg["exports"], ".", "import")
	}
	if name := path.Join(dir, entry); entry != "" && fs.ValidPath(name) {
		code, _ := r.source.Read(name) // A file that cannot be read is reported when it is imported.
		return onlyThrows.Match(code)
	}
	return false
}
