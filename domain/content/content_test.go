package content_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"mime/multipart"
	"os/exec"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/hookwell/hookwell/domain/content"
	"github.com/hookwell/hookwell/domain/testkit"
)

const form, parts = content.URLEncoded, content.Multipart + "; boundary=b"

func fields(pairs ...string) (all content.Fields) {
	for i := 0; i < len(pairs); i += 2 {
		all = append(all, content.Field{Name: pairs[i], Value: pairs[i+1]})
	}
	return all
}

// part is one part under the boundary b. Its head follows "Content-Disposition: form-data; ".
func part(head, value string) string {
	return "--b\r\nContent-Disposition: form-data; " + head + "\r\n\r\n" + value + "\r\n"
}

const end = "--b--\r\n"

func TestForms(t *testing.T) {
	for _, c := range []struct {
		contentType, body string
		want              content.Fields
	}{
		{form, "a=x;y&z=1", fields("a", "x;y", "z", "1")},
		{form, "a=100%&z=1%2", fields("a", "100%", "z", "1%2")},
		{form, "tags[]=red&tags%5B%5D=blue&&flag", fields("tags[]", "red", "tags[]", "blue", "flag", "")},
		{form, "\ufeffa=1", fields("a", "1")},
		{form + "; charset=windows-1252", "n%E4me=J%F6rg+%80", fields("näme", "Jörg €")},
		{strings.ToUpper(form) + `;CHARSET="Shift_JIS";`, "a=%93%FA%96%7B", fields("a", "日本")},
		{form + "; charset=klingon", "a=plain", fields("a", "plain")},
		{form, "a=J%F6rg&charset=windows-1252", fields("a", "Jörg", "charset", "windows-1252")},
		{form, "a=J%C3%B6rg&charset=latin1", fields("a", "Jörg", "charset", "latin1")},
		{form, "_charset_=koi8-r&a=%C4%C1", fields("_charset_", "koi8-r", "a", "да")},
		{form, `{"a":"b=c"}`, nil},
		{parts, part(`name=tags[]`, "1") + part(`name="tags[]"`, "2\r\n") + end,
			fields("tags[]", "1", "tags[]", "2\r\n")},
		{parts, strings.ReplaceAll(part(`name="a;b=%22"`, "1")+end, "\r\n", "\n"), fields(`a;b="`, "1")},
		{parts, part("name=a\r\nContent-Type: text/plain; charset=ISO-8859-1", "J\xf6rg") + end, fields("a", "Jörg")},
		{parts, part("name=a\r\nContent-Transfer-Encoding: BASE64", "w7Y=") + end, fields("a", "ö")},
		{parts, part("name=a\r\nContent-Transfer-Encoding: quoted-printable", "=C3=B6") + end, fields("a", "ö")},
		{parts, part(`name="unchosen"; filename=""`, "") + end, fields("unchosen", "")},
		{parts, end, nil},
		{content.Multipart + "; boundary=--=_Part", strings.ReplaceAll(part("name=a", "1")+end, "--b", "----=_Part"),
			fields("a", "1")},
	} {
		got := content.Read(c.contentType, []byte(c.body))
		if diff := cmp.Diff(c.want, got.Form); diff != "" || got.Err != nil || got.Files != nil {
			t.Errorf("%q: %v, %v\n%s", c.body, got.Err, got.Files, diff)
		}
	}
}

func TestFiles(t *testing.T) {
	body := part(`name="f"; filename="C:\a \"b\".png"`+"\r\nContent-Type: image/png", "\xff\x00") +
		part(`name=f; filename="x"; filename*=UTF-8''%C3%A9.txt`, "") + "--b\r\n\r\nnameless\r\n" + end
	want := []content.File{
		{Field: "f", Name: `C:\a "b".png`, Type: "image/png", Size: 2, Bytes: []byte("\xff\x00")},
		{Field: "f", Name: "é.txt", Type: "text/plain", Bytes: []byte{}},
		{Type: "text/plain", Size: 8, Bytes: []byte("nameless")},
	}
	if diff := cmp.Diff(want, content.Read(parts, []byte(body)).Files); diff != "" {
		t.Error(diff)
	}
}

func TestJSONText(t *testing.T) {
	for _, c := range []struct{ contentType, body, json, charset string }{
		{"application/json", `{"a":"ö"}`, `{"a":"ö"}`, ""},
		{"application/json; charset=ISO-8859-1", "\"J\xf6rg\"", `"Jörg"`, "iso-8859-1"},
		{"application/json; charset=iso-8859-1", `"plain"`, `"plain"`, ""},
		{"application/json; charset=iso-8859-1", "\ufeff\"ö\"", `"ö"`, ""},
		{"application/json; charset=utf-16be", "\x00{\x00}", "{}", "utf-16be"},
		{"application/json", "\xff\xfe{\x00}\x00", "{}", "utf-16"},
		{"application/json; charset=utf-16", "\xfe\xff\x00{\x00}", "{}", "utf-16"},
		{form + "; charset=latin1", "{\"a\":\"\xf6\"}", `{"a":"ö"}`, "latin1"},
		{"image/png; charset=binary", "\x89PNG", "\x89PNG", ""},
		{form, "payload=%5B1%5D", "[1]", ""},
		{parts, part("name=payload", "[1]") + end, "[1]", ""},
	} {
		got := content.Read(c.contentType, []byte(c.body))
		if string(got.JSON) != c.json || got.Charset != c.charset || got.HasOwnJSON() != (c.json != c.body) {
			t.Errorf("%q: got %q in %q, %v", c.body, got.JSON, got.Charset, got.Err)
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for i, c := range []struct{ contentType, body, reason string }{
		{form, strings.Repeat("a&", content.MaxFields), ""},
		{form, strings.Repeat("a&", content.MaxFields+1), content.FormTooLarge},
		{parts, strings.Repeat("--b\r\n\r\n\r\n", content.MaxFields+1) + end, content.FormTooLarge},
		{form, "a=" + strings.Repeat("\x01", 4<<20), content.FormTooLarge},
		{parts, part("name=a", "1"), content.InvalidMultipart},
		{parts, part("name=a", "1") + "--b\r\n", content.InvalidMultipart},
		{parts, part("name=a", "1") + "--b\r\nContent-Disposition: form-data; na", content.InvalidMultipart},
		{parts, "--c\r\n\r\n1\r\n--c--", content.InvalidMultipart},
		{content.Multipart, part("name=a", "1") + end, content.InvalidMultipart},
		{form + "; charset=klingon", "a=%F6", content.UnsupportedCharset},
		{"application/json; charset=utf-32", "1\x00\x00\x00", content.UnsupportedCharset},
	} {
		reason := ""
		if err := content.Read(c.contentType, []byte(c.body)).Err; err != nil {
			reason = err.Reason
		}
		if reason != c.reason {
			t.Errorf("case %d, %.40q: got %q, want %q", i, c.body, reason, c.reason)
		}
	}
}

func TestAgreesWithURLSearchParams(t *testing.T) {
	const script = `
		const inputs = JSON.parse(require('fs').readFileSync(0, 'utf8'))
		console.log(JSON.stringify(inputs.map((text) =>
			[...new URL('http://h/?' + text + '#').searchParams].map(([Name, Value]) => ({ Name, Value })))))`
	pieces := rapid.SampledFrom(strings.Fields(`& & & = = = + ; % %% %2 %zz %20 %2B %26 %3D %00 %0A %c3 %A9 %E2%82 %AC
		%F0%9F%98 %80 %ED%A0%80 %FF %C0%AF %EF%BB%BF a b tags[] é 😀 ? / ' " __proto__`))
	inputs := make([]string, 3000)
	for seed := range inputs {
		inputs[seed] = strings.Join(rapid.SliceOfN(pieces, 0, 14).Example(seed), "")
	}
	encoded, err := json.Marshal(inputs)
	testkit.OK(t, err)
	node := exec.Command(testkit.Need(t, "node"), "-e", script)
	node.Stdin = bytes.NewReader(encoded)
	output, err := node.Output()
	testkit.OK(t, err)
	var want []content.Fields
	testkit.OK(t, json.Unmarshal(output, &want))
	for i, input := range inputs {
		if diff := cmp.Diff(want[i], content.Query(input), cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("the query %q: %s", input, diff)
		}
		asForm := content.Read(form, []byte(input))
		if diff := cmp.Diff(want[i], asForm.Form, cmpopts.EquateEmpty()); diff != "" && asForm.FormType != "" {
			t.Fatalf("the form %q: %s", input, diff)
		}
	}
}

// FuzzMultipart reads any bytes as a form, and then as a field and a file that mime/multipart has written.
func FuzzMultipart(f *testing.F) {
	f.Add("b", []byte(part(`name=a; filename*=x''%`, "1")+part("name=_charset_", "utf-16")+end))
	f.Add(`"b";charset=big5`, []byte(part("name=\"\\\r\nContent-Transfer-Encoding: base64", "AA==")+end))
	f.Fuzz(func(t *testing.T, parameters string, data []byte) {
		for _, field := range content.Read(content.Multipart+"; boundary="+parameters, data).Form {
			if !utf8.ValidString(field.Name) || !utf8.ValidString(field.Value) {
				t.Errorf("the field %q is not UTF-8", field)
			}
		}
		var body bytes.Buffer
		writer, text := multipart.NewWriter(&body), strings.ToValidUTF8(string(data), "")
		file, err := writer.CreateFormFile("f", "name")
		testkit.OK(t, err)
		_, _ = file.Write(data)
		testkit.OK(t, writer.WriteField("a", text))
		testkit.OK(t, writer.Close())
		got := content.Read(writer.FormDataContentType(), body.Bytes())
		if !cmp.Equal(got.Form, fields("a", text)) || len(got.Files) != 1 || !bytes.Equal(got.Files[0].Bytes, data) {
			t.Errorf("got %+v", got)
		}
	})
}

// BenchmarkHostile shows that the time for each byte is the same at 1 MiB as at 25.
func BenchmarkHostile(b *testing.B) {
	for _, c := range []struct{ name, contentType, start, unit string }{
		{"empty fields", form, "", "&"},
		{"many fields", form, "", strings.Repeat("x", 270) + "&"},
		{"broken escapes", form, "a=", "%z"},
		{"not UTF-8", form, "a=", "%FF"},
		{"Shift JIS", "application/json; charset=shift_jis", "", "\x93\xfa"},
		{"many parts", parts, "", part("name=a", strings.Repeat("x", 230))},
		{"near boundaries", parts, "--b\r\n\r\n", "\r\n--bx"},
		{"parameters", parts, "", part(strings.Repeat("a;", 1<<17)+"name=a", "")},
		{"headers", parts, "", part(strings.Repeat("a\r\nx: ", 9000), "")},
	} {
		for _, size := range []int{1, 25} {
			body := []byte(c.start + strings.Repeat(c.unit, size<<20/len(c.unit)) + "\r\n" + end)
			b.Run(fmt.Sprintf("%s/%dMiB", c.name, size), func(b *testing.B) {
				b.SetBytes(int64(len(body)))
				for b.Loop() {
					content.Read(c.contentType, body)
				}
			})
		}
	}
}
