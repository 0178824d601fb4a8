package hookwell

import "encoding/base64"

// File is an upload in a multipart form.
type File struct {
	Field string // the name of the form's field
	Name  string // the file's name, as the sender gave it
	Type  string // its Content-Type
	Bytes []byte
}

// QueryAll returns every value of a field of the URL's query, in order.
func (d *Delivery) QueryAll(name string) []string { return texts(d.Request().Get("queryAll", name)) }

// FormAll returns every value of a form's field, in order.
func (d *Delivery) FormAll(name string) []string { return texts(d.Request().Get("formAll", name)) }

func texts(list JSON) (values []string) {
	for _, value := range list.Elements() {
		values = append(values, value.String())
	}
	return values
}

// Files returns the uploads of a multipart form. Each call decodes them anew.
func (d *Delivery) Files() (files []File) {
	for _, file := range d.Request().Get("files").Elements() {
		var content []byte
		if quoted := file.Get("bytesBase64"); len(quoted) > len(`""`) {
			// The host writes base64 with no escapes, so it is decoded where it lies.
			content, _ = base64.StdEncoding.AppendDecode(nil, quoted[1:len(quoted)-1])
		}
		files = append(files, File{file.Get("field").String(), file.Get("name").String(), file.Get("type").String(),
			content})
	}
	return files
}
