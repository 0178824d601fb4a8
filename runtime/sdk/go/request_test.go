package hookwell

import (
	"reflect"
	"testing"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/domain/content"
)

func TestRepeatedFieldsAndFiles(t *testing.T) {
	const part = "--b\r\nContent-Disposition: form-data; "
	body := content.Read("multipart/form-data; boundary=b", []byte(part+"name=a\r\n\r\n1\r\n"+part+"name=a\r\n\r\né\"\r\n"+
		part+"name=f; filename=x.bin\r\n\r\n\xff\xef\xbe\x00\r\n"+part+"name=g; filename=empty\r\n\r\n\r\n--b--"))
	d := &Delivery{head: domain.PayloadOf("POST", nil, content.Query("q=1&q=2"), &body).Input(domain.RunContext{}).Head}
	got := []any{d.QueryAll("q"), d.FormAll("a"), len(d.FormAll("absent")), d.Files()}
	want := []any{[]string{"1", "2"}, []string{"1", `é"`}, 0, []File{
		{"f", "x.bin", "text/plain", []byte("\xff\xef\xbe\x00")}, {"g", "empty", "text/plain", nil},
	}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %q", got)
	}
}
