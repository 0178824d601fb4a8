package bundle_test

import (
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookwell/hookwell/domain/testkit"
	"github.com/hookwell/hookwell/runtime/build/buildtest"
	"github.com/hookwell/hookwell/runtime/build/bundle"
)

const right, wrong = `export default "RIGHT"`, `export default "WRONG"`

func importing(spec string) string { return `import x from "` + spec + `"; export default () => x` }

func bundleDir(t *testing.T, dir string) (string, error) {
	root, err := os.OpenRoot(dir)
	testkit.OK(t, err)
	defer root.Close()
	script, err := bundle.Export(t.Context(), bundle.Disk{Root: root}, buildtest.Libraries(t), "src/hook.ts", "example")
	return string(script), err
}

func TestResolves(t *testing.T) {
	const a = "node_modules/a/"
	for name, test := range map[string]struct {
		spec  string
		files map[string]string
	}{
		"no extension":    {"./b", map[string]string{"src/b.ts": right, "src/b.js": wrong}},
		"compiled name":   {"../b.js", map[string]string{"b.ts": right}},
		"index":           {"./b", map[string]string{"src/b/index.ts": right}},
		"JSON with BOM":   {"./b.json", map[string]string{"src/b.json": "\ufeff\"RIGHT\""}},
		"main":            {"a", map[string]string{a + "package.json": `{"main":"lib"}`, a + "lib/index.js": `module.exports = "RIGHT"`}},
		"module":          {"a", map[string]string{a + "package.json": `{"main":"c.js","module":"m.js"}`, a + "m.js": right, a + "c.js": wrong}},
		"scoped subpath":  {"@s/a/b", map[string]string{"node_modules/@s/a/b.js": right}},
		"nested copy":     {"a", map[string]string{a + "index.js": `export {default} from "b"`, a + "node_modules/b/index.js": right, "node_modules/b/index.js": wrong}},
		"conditions":      {"a", map[string]string{a + "package.json": `{"exports":{"node":"./n.js","require":"./n.js","import":{"types":"./n.js","default":"./m.js"}}}`, a + "m.js": right, a + "n.js": wrong}},
		"pattern":         {"a/x/y", map[string]string{a + "package.json": `{"exports":{"./*":"./n.js","./x/*":["./lib/*.js"]}}`, a + "lib/y.js": right, a + "n.js": wrong}},
		"imports":         {"#b", map[string]string{"package.json": `{"imports":{"#*":"./lib/*.ts"}}`, "lib/b.ts": right}},
		"tsconfig paths":  {"@/b", map[string]string{"tsconfig.json": `{/* c */"compilerOptions":{"paths":{"@/*":["./lib/*"],}}}`, "lib/b.ts": right}},
		"browser field":   {"a", map[string]string{a + "package.json": `{"browser":{"./index.js":"./web.js","fs":false}}`, a + "index.js": wrong, a + "web.js": `import "fs";` + right}},
		"only for Node":   {"a", map[string]string{a + "package.json": `{"exports":{"deno":"./d.js","node":"./n.js"}}`, a + "n.js": right}},
		"browser refuses": {"a", map[string]string{a + "package.json": `{"exports":{"browser":"./b.js","import":"./n.js"}}`, a + "b.js": `throw new Error("WRONG")`, a + "n.js": right}},
		"AWS's checksums": {"@smithy/core/checksum", map[string]string{
			"node_modules/@smithy/core/package.json": `{"name":"@smithy/core","browser":{"./checksum/index.js":"./checksum/index.browser.js"},
				"exports":{"./checksum":{"browser":"./checksum/index.browser.js"}}}`,
			"node_modules/@smithy/core/checksum/index.js": right, "node_modules/@smithy/core/checksum/index.browser.js": wrong,
		}},
		"not built-in": {"punycode/", map[string]string{"node_modules/punycode/index.js": right}},
		"optional":     {"a", map[string]string{a + "index.js": `try { require("b") } catch {}; module.exports = "RIGHT"`}},
		"side effects": {"a", map[string]string{a + "package.json": `{"sideEffects":false}`, a + "index.js": `export * from "./u"; export {default} from "./m"`, a + "m.js": right, a + "u.js": `export const u = console.log("WRONG")`}},
	} {
		t.Run(name, func(t *testing.T) {
			test.files["src/hook.ts"] = importing(test.spec)
			script, err := bundleDir(t, buildtest.Write(t, test.files))
			if err != nil || !strings.Contains(script, "RIGHT") || strings.Contains(script, "WRONG") {
				t.Errorf("got %v\n%s", err, script)
			}
		})
	}
}

func TestABundleHasOnlyTheLibrariesThatItUses(t *testing.T) {
	for source, want := range map[string]string{
		`export default (r) => [r.body, new ArrayBuffer(1), r.isBuffer, r.Buffer, process.env.A, new Blob(), Intl]`: "",
		`import { readFile } from "fs"; const unused = () => Buffer.from(""); export default () => 1`:               "",
		`export default () => Buffer.from("")`:             "buffer",
		`export default () => globalThis.Buffer`:           "buffer",
		`export default (r) => r.body.pipeThrough(r.to)`:   "web-streams-polyfill",
		`import { join } from "path"; export default join`: "path-browserify",
	} {
		script, err := bundle.Export(t.Context(), bundle.Memory{"a.ts": []byte(source)}, buildtest.Libraries(t), "a.ts", "")
		testkit.OK(t, err)
		var got []string
		for _, library := range []string{"buffer", "web-streams-polyfill", "path-browserify", "unenv"} {
			if strings.Contains(string(script), "// library:node_modules/"+library+"/") {
				got = append(got, library)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s has the libraries %v", source, got)
		}
	}
}

func TestLibrariesAreAskedForOnlyWhenUsed(t *testing.T) {
	missing := errors.New("no libraries")
	for source, want := range map[string]error{`export default () => 1`: nil, `export default () => Buffer`: missing} {
		libraries := func() (map[string][]byte, error) { return nil, missing }
		if _, err := bundle.Export(t.Context(), bundle.Memory{"a.ts": []byte(source)}, libraries, "a.ts", ""); !errors.Is(err, want) {
			t.Errorf("%s: the error is %v", source, err)
		}
	}
}

func TestFollowsLinksAsPnpmMakesThem(t *testing.T) {
	dir := buildtest.Write(t, map[string]string{
		"src/hook.ts": importing("a"),
		"node_modules/.pnpm/a@1/node_modules/a/index.js": `export {default} from "b"`,
		"node_modules/.pnpm/b@1/node_modules/b/index.js": right,
	})
	testkit.OK(t, os.Symlink(".pnpm/a@1/node_modules/a", filepath.Join(dir, "node_modules/a")))
	testkit.OK(t, os.Symlink("../../b@1/node_modules/b", filepath.Join(dir, "node_modules/.pnpm/a@1/node_modules/b")))
	if script, err := bundleDir(t, dir); !strings.Contains(script, "RIGHT") {
		t.Errorf("got %v\n%s", err, script)
	}
}

func TestNamesTheImportAtFault(t *testing.T) {
	for source, want := range map[string]string{
		importing("node:test"):                          `src/hook.ts:1:15: "node:test" is not one of the Node built-ins`,
		importing("node:async_hooks") + "; await 1":     "imports node:async_hooks: src/hook.ts:1:59: Top-level await",
		importing("zod/mini"):                           "npm install zod",
		importing("https://example.com/a.js"):           `cannot import "https://example.com/a.js"`,
		`import { email } from "kody:runtime"; email()`: `"kody:runtime" for import "email"`,
	} {
		_, err := bundle.Export(t.Context(), bundle.Memory{"src/hook.ts": []byte(source)}, buildtest.Libraries(t), "src/hook.ts", "")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, and should say %s", source, err, want)
		}
	}
}

func TestReadsNothingOutsideThePackage(t *testing.T) {
	outside := buildtest.Write(t, map[string]string{
		"secret.json":             `"WRONG"`,
		"secret.map":              `{"version":3,"sources":["WRONG"],"names":[],"mappings":"AAAA"}`,
		"node_modules/a/index.js": wrong,
		"package/src/hook.ts":     "",
	})
	dir, secret := filepath.Join(outside, "package"), filepath.Join(outside, "secret.json")
	t.Chdir(outside)
	testkit.OK(t, os.Symlink("../../secret.json", filepath.Join(dir, "src/link.json")))
	testkit.OK(t, os.Symlink(outside, filepath.Join(dir, "src/up")))
	for _, source := range []string{
		importing("../../secret.json"), importing(secret), importing("file://" + secret), importing("a"),
		importing("./link.json"), importing("./up/secret.json"), importing("a/../../../secret.json"),
		`try { exports.x = require("` + secret + `") } catch {}`,
		`try { exports.x = require("./secret.json"); exports.y = require("a") } catch {}`,
		"export default (name) => import(`./${name}.json`)",
		"export default (name) => require(`../../${name}.json`)",
		"export default 1 /*# sourceMappingURL=file://" + outside + "/secret.map */",
		"export default 1 //@ sourceMappingURL=file://" + outside + "/secret.map",
	} {
		testkit.OK(t, os.WriteFile(filepath.Join(dir, "src/hook.ts"), []byte(source), 0o600))
		script, _ := bundleDir(t, dir)
		_, encoded, _ := strings.Cut(script, ";base64,")
		sourceMap, err := base64.StdEncoding.DecodeString(encoded)
		testkit.OK(t, err)
		if strings.Contains(script+string(sourceMap), "WRONG") {
			t.Errorf("%s read a file outside the package", source)
		}
	}
}
