package web

import (
	"bytes"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hookwell/hookwell/domain"
	"github.com/hookwell/hookwell/ingress/control"
)

// maxEditedBytes is the largest value that a page edits. Percent-encoded, it fits in a form.
const maxEditedBytes = 16 << 10

func (r *request) storagePath() string {
	return strings.TrimSuffix(r.settings(), "settings") + "storage"
}

func (r *request) storageRef() control.StorageRef {
	return control.StorageRef{Package: r.PathValue("package"), Key: r.FormValue("key")}
}

type storageView struct {
	control.StoredKeys
	Package, Path string
}

func storagePage(r *request) (err error) {
	v := storageView{Package: r.PathValue("package"), Path: r.storagePath()}
	query := control.StorageQuery{Package: v.Package, Prefix: r.FormValue("prefix"), Cursor: r.FormValue("cursor")}
	if v.StoredKeys, err = r.Control.Packages.ListStorage(r.ctx, r.caller, query); err != nil {
		return err
	}
	return r.show("storage", v)
}

type storedValueView struct {
	control.StorageRef
	Path, Back, Revision string
	Preview              preview
	// Raw says that the value is not JSON.
	Editable, Raw bool
}

// storedValuePage shows a key or, if the address has none, the form for a new one.
func storedValuePage(r *request) error {
	v := storedValueView{StorageRef: r.storageRef(), Path: r.storagePath(), Revision: control.NoRevision, Editable: true}
	if v.Back = r.cameFrom(v.Path); v.Key == "" {
		if _, err := r.Control.Packages.Show(r.ctx, r.caller, control.PackageRef{Package: v.Package}); err != nil {
			return err
		}
		return r.show("value", v)
	}
	stored, err := r.Control.Packages.GetStorage(r.ctx, r.caller, v.StorageRef)
	if err != nil {
		return err
	}
	if r.FormValue("download") != "" {
		return r.download("value"+extensionOf(stored.Value), stored.Value)
	}
	v.Revision, v.Raw, v.Preview = stored.Revision, !domain.IsJSON(stored.Value), previewJSON(stored.Value)
	if !v.Raw {
		v.Preview.Text = escapeHidden(v.Preview.Text)
	}
	// A text area changes line ends, and shows no hidden character.
	isPlain := !v.Raw || !bytes.ContainsFunc(stored.Value, func(r rune) bool { return r == '\r' || isHidden(r) })
	v.Editable = isPlain && utf8.Valid(stored.Value) && !v.Preview.Cut && len(v.Preview.Text) <= maxEditedBytes
	return r.show("value", v)
}

func setStoredValue(r *request) error {
	in := control.NewStoredValue{
		StorageRef: r.storageRef(), Raw: r.field("raw") != "", IfRevision: r.FormValue("revision"),
		Value: []byte(strings.ReplaceAll(r.PostFormValue("value"), "\r\n", "\n")),
	}
	if !in.Raw {
		_ = (*jsontext.Value)(&in.Value).Compact() // what is not JSON stays as it is, and is refused
	}
	_, err := r.Control.Packages.SetStorage(r.ctx, r.caller, in)
	page := r.storagePath() + "/value?" + url.Values{"key": {in.Key}, "back": {r.cameFrom(r.storagePath())}}.Encode()
	return r.finish(err, page, notice("Saved the value."))
}

func deleteStoredValue(r *request) error {
	in := control.StorageDeletion{StorageRef: r.storageRef(), IfRevision: r.FormValue("revision")}
	_, err := r.Control.Packages.DeleteStorage(r.ctx, r.caller, in)
	return r.finish(err, r.cameFrom(r.storagePath()), notice("Deleted the key."))
}
